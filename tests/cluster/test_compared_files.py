from tests.support.tools import library


def test_files_that_nodes_wrote_are_compared_and_structures_kept(lab):
    library("gemmi")
    project = lab.project
    project.add_test("""
        targets: [a, b]
        command: cp {source}/{target}.csv u.csv; cp {source}/m.xyz .
        files: u.csv
        structures: {file: m.xyz, reference: "{source}/m.xyz"}
    """)
    project.write("m.xyz", "1\n\nAr 0 0 0\n")
    for name in "ab":
        project.write(f"{name}.csv", "x,u\n0,1\n1,2\n")
    base = project.commit()
    project.write("b.csv", "x,u\n0,1\n1,3\n")
    project.commit()

    said = lab.run("--base", base, code=1)

    assert "u.csv of target b differs from the base's: u in row 2 changed from 2 to 3" in said
    assert project.result()["environment"]["executor"] == "slurm"
    assert [each["rmsd"] for each in project.result()["structures"]] == [0] * 4
    assert len(list((project.state / "contents").glob("[!.]*"))) == 3
