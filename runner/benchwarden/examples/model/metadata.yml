Identifier: eos0xmp
Slug: heavy-atoms
Status: Test
Title: Heavy atoms of a molecule
Description: >-
  Counts the atoms other than hydrogen in a SMILES string, and gives their total mass and their
  formula. It reads the string alone and knows no chemistry beyond the common elements, so it runs
  at once and needs no package. It is an example of a packaged model, not a tool for research.
Deployment: [Local]
Source: Local
Source Type: Internal
Task: Representation
Subtask: Featurization
Input: [Compound]
Input Dimension: 1
Output: [Value, Text]
Output Dimension: 3
Output Consistency: Fixed
Interpretation: The number, the mass and the formula of the heavy atoms.
Tag: [Descriptor]
Biomedical Area: [Any]
Target Organism: [Any]
Publication Type: Other
Publication: https://example.org/heavy-atoms
Source Code: https://example.org/heavy-atoms/code
License: MIT
