def test_files_that_nodes_wrote_are_compared(lab):
    project = lab.project
    project.add_test("targets: [a, b]\ncommand: cp {source}/{target}.csv u.csv\nfiles: u.csv")
    for name in "ab":
        project.write(f"{name}.csv", "x,u\n0,1\n1,2\n")
    base = project.commit()
    project.write("b.csv", "x,u\n0,1\n1,3\n")
    project.commit()

    said = lab.run("--base", base, code=1)

    assert "u.csv of target b differs from the base's: u in row 2 changed from 2 to 3" in said
    assert project.result()["environment"]["executor"] == "slurm"
    assert len(list((project.state / "contents").glob("[!.]*"))) == 2
