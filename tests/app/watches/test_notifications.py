"""Who is notified of what."""

import numpy as np
import pytest

from benchwarden.errors import UserError
from benchwarden.github.client import parse_settings
from benchwarden.result.model import DefinitionInfo, MetricInfo
from benchwarden_app.watches.flags import _drift
from tests.support.github.results import miss, result
from tests.support.lab import outcome
from tests.support.pages import value

WORSE = {"code/lj": "0.7"}
PEOPLE = "owner@example.org\nlead: lead@example.org"
OWNER, LEAD, AUTHOR, BOSS = (f"{name}@example.org" for name in ("owner", "lead", "ada", "boss"))


@pytest.mark.slow
def test_a_test_left_red_escalates_step_by_step_and_is_never_forgotten(lab):
    steps = "escalate: {observers: 1d, lead: 2d, author: 3d, maintainers: 5d}"
    lab.watch(more=f"{steps}\nmaintainers: [{BOSS}]", observers=PEOPLE)
    lab.push(WORSE)
    assert [each["To"] for each in lab.mail()] == [OWNER] * 2

    told = {}
    for day in range(1, 14):
        lab.wait(days=1)
        for letter in lab.mail():
            assert f"has been red for {day} day" in letter["Subject"]
            told.setdefault(day, []).append(letter["To"])
    everyone = [OWNER, LEAD, AUTHOR, BOSS]
    assert told == {1: everyone[:1], 2: everyone[:2], 3: everyone[:3], 5: everyone, 12: everyone}

    lab.push({"code/lj": None})
    assert [each["To"] for each in lab.mail()] == everyone


def test_a_maintainer_is_an_address_or_a_handle():
    with pytest.raises(UserError, match=r"line 2: 'maintainers' must be like .* 'Ada' is not"):
        parse_settings(b"\nmaintainers: ['@acme/core', Ada]")


def test_without_mail_the_next_who_can_be_reached_is_notified(lab, story):
    story.restart(BENCHWARDEN_SMTP_URL="", BENCHWARDEN_URL="")
    lab.watch("rolling: [lj], bisect: false", "maintainers: ['@acme/core']")
    lab.push(WORSE)

    [mention] = lab.mentions
    assert "@acme/core" in mention
    assert "/artifacts/" in mention
    assert not lab.mail()


def test_where_commits_take_no_comments_the_pull_request_gets_the_mention(lab, story):
    lab.watch("rolling: [lj], bisect: false", observers="@olga")
    story.github.fail("POST .*/commits/.*/comments", status=403, message="Not accessible")
    story.merge(pull := story.open_pull(WORSE))
    lab.run_all()

    [mention] = story.replies(pull)
    assert "@olga" in mention


def test_an_issue_gets_the_mention_that_a_locked_pull_request_refuses(lab, story):
    lab.watch("rolling: [lj], bisect: false", observers="@olga")
    story.merge(pull := story.open_pull(WORSE))
    for path in ("commits/.*", f"issues/{pull.number}"):
        story.github.fail(f"POST .*/{path}/comments", status=403, times=100)
    lab.run_all()

    [issue] = story.repo.issues.values()
    assert "@olga" in issue["body"]
    assert not story.replies(pull)


def test_after_a_direct_push_one_issue_gets_the_mentions_that_the_commit_refuses(lab, story):
    lab.watch("rolling: [lj]", observers="@olga")
    story.github.fail("POST .*/commits/.*/comments", status=403, times=100)
    story.github.fail("POST .*/issues$", after_effect=True)
    culprit = lab.push(WORSE)
    story.wait(minutes=1)

    [issue] = story.repo.issues.values()
    texts = [issue["body"], *(each["body"] for each in issue["comments"])]
    assert culprit[:7] in issue["title"]
    assert "@olga" in issue["body"]
    assert len(texts) == len(set(texts)) > 1
    assert any("@ada Bisecting found" in text for text in texts)


def test_users_text_stays_text_in_headers_mail_and_comments(lab, story):
    name = "it's $(a) _test_"
    story.push({f"scientific/{name}/{file}": "@olga, " + OWNER for file in ("observers", "0.a.py")})
    lab.watch("rolling: ['it*']")
    culprit = story.push({f"code/{name}": "0.7"})
    story.repo.messages[culprit] = "Å =?utf-8?q?a=0ABcc:_b?=\rBcc: x@example.org @everyone <b>"
    lab.run_next(reason="Worse.\r\n.\r\nQUIT\r\n@everyone [a](https://example.org)")
    lab.run_all()

    broke, named = lab.mail()
    assert "Worse. . QUIT @everyone [a](https://example.org)" in broke.get_content()
    assert """benchwarden run 'it'"'"'s $(a) _test_' --rev""" in broke.get_content()
    assert named["Subject"].endswith("Å =?utf-8?q?a=0ABcc:_b?= Bcc: [mail address] @everyone <b>")
    assert named.keys() == broke.keys()
    assert len(lab.mentions) == 3
    assert not any(bit in body for body in lab.mentions for bit in ("@everyone", " <b>", " [a]"))


def test_repeated_stochastic_failures_flag_a_test_until_it_has_new_cutoffs(lab, story):
    lab.watch()
    flagged = []
    for _ in range(4):
        story.push()
        lab.run_next(metrics=[miss(value=0.85, passed=True, outcome="stochastic")])
        flagged.append(lab.watched.needs_calibration)

    assert flagged == [False, False, True, True]
    [told] = lab.mail()
    assert told["Subject"].endswith("needs calibration")
    assert "benchwarden calibrate lj" in told.get_content()

    lab.push({"scientific/lj/cutoffs": "0.4"})
    assert not lab.watched.needs_calibration


@pytest.mark.parametrize(
    ("better", "rise", "is_flagged"), [("same", 1, True), ("same", -1, True), ("higher", 1, False)]
)
def test_what_must_stay_the_same_drifts_either_way(better, rise, is_flagged):
    definition = DefinitionInfo(metrics=[MetricInfo(name="pnear", better=better)])
    results = [result("lj", "passed", metrics=[value("a", rise * n)]) for n in range(12)]
    alike = [each.model_copy(update={"definition": definition}) for each in results]
    assert bool(_drift(alike, 0.001)) == is_flagged


def test_drift_that_no_single_step_shows_is_flagged_once(lab, story):
    lab.watch()
    for step, noise in enumerate(np.random.default_rng(1).normal(0, 0.01, 16)):
        story.push({"code/lj": str(0.9 - 0.01 * step)})
        story.wait(minutes=1)
        lab.run_next(outcome(story.repo, story.jobs[-1], "lj", noise))

    assert not lab.broken
    assert lab.subjects() == [" is drifting"]
    assert lab.watched.drift == "hit_rate of LJ13 has gone from 0.8991 to 0.7622 over 17 runs."
