from benchwarden.execution.worker.journal import JournalReader, JournalWriter


def test_a_record_counts_once_and_only_when_whole(tmp_path):
    writer, reader = JournalWriter(tmp_path, "worker"), JournalReader(tmp_path)
    writer.append({"n": 1})
    writer.close()
    [path] = tmp_path.iterdir()
    with path.open("ab", buffering=0) as file:
        file.write(b'{"n": 2')
        assert list(reader.read_new()) == [{"n": 1}]
        file.write(b"3}\n")
    assert list(reader.read_new()) == [{"n": 23}]
    assert list(reader.read_new()) == []


def test_each_writer_has_its_own_file_and_plans_come_before_outcomes(tmp_path):
    for n, role in enumerate(["worker", *["driver"] * 11]):
        writer = JournalWriter(tmp_path, role)
        writer.append({"n": n})
        writer.close()
    assert len(list(tmp_path.iterdir())) == 12
    assert [record["n"] for record in JournalReader(tmp_path).read_new()] == [*range(1, 12), 0]
