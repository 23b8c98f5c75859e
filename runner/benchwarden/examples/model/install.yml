# A model with dependencies names its Python more exactly, such as "3.12", and pins each of them:
#   - [pip, rdkit, "2024.9.5"]
python: "3"
commands: []
