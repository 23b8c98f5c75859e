"""Another hub's rules."""

import pytest

from benchwarden.models.hub import BUILT_IN, built_in_hub
from benchwarden.models.hub_file import read_hub

OWN = """
metadata:
  model_id: {pattern: 'lab-\\d+', expected: lab- and a number}
  model_tag: null
  model_funder: {field: Funder, vocabulary: funders}
vocabularies:
  funders: [Wellcome]
  status: [Done]
files: {others: [README.md]}
agreement: {rmse: 10}
"""


def test_a_hubs_file_changes_only_what_it_names(model, command, tmp_path):
    (tmp_path / "hub.yml").write_text(OWN)
    model.state(Identifier="lab-1", Status="Done", Tag="anything", License="Mine")
    model.remove("LICENSE")

    verdict = command("--from_dir", model.folder, "--hub", tmp_path / "hub.yml")

    assert verdict.failed == ["model_license", "model_funder"]
    assert "model_tag" not in verdict.checks


def test_the_built_in_file_is_a_valid_hubs_file():
    assert read_hub(BUILT_IN) == built_in_hub()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sources: {}\nvocabulary: {}", "line 2: unknown key 'vocabulary'. Did you mean"),
        ("metadata:\n  model_id: {patern: x}", "line 2: unknown key 'patern'"),
        ("metadata:\n  mine: {kind: url}", "line 2: 'metadata.mine.field' is missing"),
        ("metadata:\n  model_id: {pattern: '('}", "line 2: model_id: 'pattern' is not a regular"),
        ("vocabularies: {tag: null}", "no vocabulary 'tag'"),
        ("agreement: {rmse: small}", "'agreement.rmse' must be a valid number"),
        ("- a", "must be a mapping"),
    ],
)
def test_a_mistake_in_it_is_named(check, tmp_path, text, message):
    (tmp_path / "hub.yml").write_text(text)

    verdict = check("--hub", tmp_path / "hub.yml")

    assert verdict.exit_code == 2
    assert message in verdict.screen


def test_a_hub_may_do_without_an_output_dimension(model, check, tmp_path):
    (tmp_path / "hub.yml").write_text("metadata: {model_output_dimension: null}")
    model.state(Output_Dimension=...)

    assert check("--hub", tmp_path / "hub.yml").exit_code == 0
