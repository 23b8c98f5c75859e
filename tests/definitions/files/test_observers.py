import pytest

from benchwarden.definitions.files.observers import Observer, read_observers
from benchwarden.errors import UserError


def observers(folder, text):
    (folder / "Observers").write_text(text)
    return read_observers(folder)


def test_without_a_file_nobody_observes(tmp_path):
    assert read_observers(tmp_path) == []


def test_every_form_of_line_is_read(tmp_path):
    text = """# branch:who
main:a@example.org,b+ci@example.org
main: a@example.org  # again
release/1.0 : @lab/docking; @c-d,
Lead: Some Name <lead@example.org>
develop:

@e f@example.org"""
    assert observers(tmp_path, text) == [
        Observer("a@example.org", "main"),
        Observer("b+ci@example.org", "main"),
        Observer("@lab/docking", "release/1.0"),
        Observer("@c-d", "release/1.0"),
        Observer("lead@example.org", lead=True),
        Observer("@e"),
        Observer("f@example.org"),
    ]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("main: someone", "someone"),
        ("a@example", "a@example"),
        ("@a/b/c", "@a/b/c"),
        ("my branch: @a", "my branch"),
        ("a@example.org: @b", "a@example.org"),
    ],
)
def test_an_invalid_observer_is_refused_with_its_line(tmp_path, line, named):
    with pytest.raises(UserError, match=f"Observers, line 2: '{named}'"):
        observers(tmp_path, f"@fine\n{line}\n")
