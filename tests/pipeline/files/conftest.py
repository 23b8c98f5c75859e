import pytest

LOG = "echo Wall time $RANDOM$RANDOM; echo 'Total energy: %s eV'; echo done\n"
TEST = """
    command: bash {source}/sim.sh > run.log
    files:
      run.log: {skip_lines: ^Wall, tolerance: 0.01}
"""


class Simulation:
    """A project whose program writes a log with one energy in it."""

    def __init__(self, project):
        self.project, self.test = project, project.root / "scientific" / "t"
        self.define(TEST)
        self.gives("1.0")
        self.base = project.commit()

    def define(self, text):
        self.project.add_test(text)

    def edit(self, old, new):
        self.define((self.test / "test.yml").read_text().replace(old, new))

    def gives(self, energy, more=""):
        self.project.write("sim.sh", LOG % energy + more)

    def reference(self, energy):
        text = f"Total energy: {energy} eV\ndone\n"
        return self.project.write("scientific/t/references/run.log", text)

    def run(self, *arguments, **keys):
        self.said = self.project.run(*arguments, **keys).stdout
        self.result = self.project.result()
        return self.result["state"]

    def compare(self):
        return self.run("--base", self.base)

    def accept(self):
        return self.project.benchwarden(
            "accept", "t", "--result", self.project.out, "--reason", "New"
        )


@pytest.fixture
def sim(project):
    return Simulation(project)
