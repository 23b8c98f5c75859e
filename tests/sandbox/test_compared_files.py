from tests.support.tools import library


def test_a_strangers_arrays_are_compared_and_a_link_brings_nothing_in(project, secret):
    library("gemmi")
    project.add_test(f"""
        command: |
          {{python}} {{source}}/sim.py; ln -s {secret} token.npy
          cp {{test}}/m.xyz .; ln -s {secret} token.xyz
        files: "*.npy"
        structures: {{file: "*.xyz", reference: m.xyz}}
    """)
    project.write("scientific/t/m.xyz", "1\n\nAr 0 0 0\n")
    project.write("sim.py", "import numpy; numpy.save('u.npy', [1.0, 2.0])")
    base = project.commit()
    project.write("sim.py", "import numpy; numpy.save('u.npy', [1.0, 2.5])")
    project.commit()

    said = project.run("--untrusted", "--base", base).stdout

    assert "element [1] changed from 2 to 2.5" in said
    assert project.result()["files"]["compared"] == 1
    assert [each["rmsd"] for each in project.result()["structures"]] == [0, 0]
    assert len(list((project.state / "untrusted" / "contents").glob("[!.]*"))) == 3
