import re

from tests.docs.manual import blocks
from tests.support.data_server import data_server, tar

ADD_HYDROGENS = "import sys\nopen(sys.argv[2], 'w').write(open(sys.argv[1]).read() + 'H')"
DOCK = "import sys\nprint('rmsd', len(open(sys.argv[1]).read()), sep='\\n')"


def test_the_example_docks_into_what_was_prepared_from_the_download(project):
    [block] = blocks("docs/data.md")
    project.write("add_hydrogens.py", ADD_HYDROGENS)
    project.write("dock.py", DOCK)
    with data_server() as server:
        text = block.text
        for key, value in server.offer("a", tar(("1abc.pdb", b"C"), ("2xyz.pdb", b"CC"))).items():
            text = re.sub(f"{key}: .*", f"{key}: {value}", text)
        project.write(block.path, text)
        assert project.run("--samples", 2).returncode == 0
    assert [each["value"] for each in project.metrics("docking").values()] == [2, 3]
