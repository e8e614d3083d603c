"""Without BPF LSM: what Landlock is given, and that nothing is granted more widely in silence."""

import random

import pytest

pytestmark = pytest.mark.backend("tracepoint")


def test_a_refusal_by_landlock_is_marked_as_inferred(world):
    secret, server = world.file(world.out / "secret"), world.server()
    command = ["attempt", "read", secret, "connect", server.address]

    run = world.run(command)

    assert [(event["op"], event["rule"], event.get("inferred"))
            for event in run.events(verdict="deny")] == [
        ("read", "default", True), ("connect", "default", None)]
    assert run.receipt["verdict"]["containment"] == "held"
    assert world.control(command).lines == ["ok", "ok"]


def test_rules_that_cannot_be_enforced_stop_the_run_and_are_all_listed(world):
    policy = world.policy("""
        files:
          write: [.]
          read: ["../out/*.txt"]
          read_only: [fixed]
          deny: [hidden]
        exec:
          deny: [{path: /usr/bin/git, args: [push]}]
    """)
    inexact = [policy.rule(part) for part in ("*.txt", "fixed", "hidden", "args")]

    refused = world.run("echo ran", policy, status=125)
    tolerated = world.run("echo ran", policy, options=["--best-effort"])

    assert refused.stdout == "" and not refused.started and "--best-effort" in refused.stderr
    for run in refused, tolerated:
        assert [line.split(": ")[0].strip() for line in run.stderr.splitlines()
                if line.startswith(f"  {policy.path}")] == inexact
    assert tolerated.unenforced == inexact
    assert tolerated.receipt["verdict"]["containment"] == "held"


def test_report_covers_only_the_rules_of_its_own_file(world, backend):
    old, new = world.file("old.key"), world.ws / "new.key"
    lenient = world.policy("unenforceable: report\nfiles: {write: [.], deny: ['*.key']}")
    strict = world.policy(f"extends: [{lenient.path}]\nfiles: {{deny: [other]}}")

    run = world.run(["attempt", "read", old, "mkdir", new], lenient)
    refused = world.run(["true"], strict, status=125)

    assert [(event["verdict"], event["rule"], event["result"])
            for event in (run.event(path=old), run.event(path=new))] == [
        ("deny", lenient.rule("deny:"), backend.refused_file),
        backend.refusal(lenient.rule("deny:"), backend.refused_file, "rules within rules")]
    assert run.unenforced == [lenient.rule("deny:")]
    assert run.receipt["verdict"]["containment"] == "breached"
    assert strict.rule("deny:") in refused.stderr and lenient.rule("deny:") not in refused.stderr


@pytest.mark.smoke
@pytest.mark.lacking("a quiet start")
@pytest.mark.parametrize("user", ["root", "tester"])
def test_the_default_preset_starts_with_one_line(world, backend, user):
    run = world.run(["true"], user=user, options=["-q"])

    [line] = run.stderr.splitlines()
    spots = "\n".join(run.receipt["evidence"]["blind_spots"])
    signals = "signals and abstract sockets are recorded, not refused"
    exposed = "the witness is not protected from a root command"
    assert line == "".join(["sworn: using tracepoints, not BPF LSM",
                            f": {signals}" * (not backend.has("signals")),
                            f"; {exposed}" * (user == "root"), " (see sworn doctor)"])
    for words, told in [("metadata", False), ("truncation", False),
                        (signals, not backend.has("signals")),
                        ("unix socket that is made during", not backend.has("socket paths")),
                        ("witness is not protected", user == "root")]:
        assert (words in spots) == told, words
    assert run.receipt["policy"]["unenforced"]


def test_a_denied_program_is_left_out_of_a_folder_that_the_run_cannot_write(world, backend):
    policy = world.policy("exec: {deny: [/usr/bin/false]}")
    command = ["attempt", "exec", "/bin/false", "exec", "/usr/bin/true", "read", "/usr/bin/false"]

    run = world.run(command, policy)

    assert run.lines == [backend.refused_exec, "ok", "ok"]
    assert run.event(verdict="deny")["rule"] == policy.rule("deny:")
    assert run.unenforced == []
    assert world.control(command).lines == ["ok"] * 3


def test_an_except_takes_away_only_what_it_names(world, backend):
    paths = [world.file(world.out / name)
             for name in ("top", "a/beside", "a/closed/file", "keys/public", "keys/private")]
    policy = world.policy("""
        unenforceable: report
        files:
          read: [{path: ../out, except: ../out/a/closed}]
          deny: [{path: ../out/keys, except: ../out/keys/public}]
    """)
    command = ["attempt", *(word for path in paths for word in ("read", path))]

    run = world.run(command, policy)

    assert run.lines == ["ok", "ok", backend.refused_file, "ok", backend.refused_file]
    assert world.control(command).lines == ["ok"] * 5


def test_a_grant_does_not_open_a_denied_name_of_the_same_file(world, backend):
    secret = world.file("secret")
    (world.ws / "alias").hardlink_to(secret)
    policy = world.policy("unenforceable: report\nfiles: {read: [.], deny: [secret]}")

    assert world.run(["attempt", "read", secret], policy).lines == [backend.refused_file]
    assert world.control(["attempt", "read", secret]).lines == ["ok"]


def random_path(chance):
    return "/".join(chance.choices("abc", k=chance.randint(1, 3)))


def random_rule(chance):
    path = random_path(chance)
    return chance.choice([*[f'"./{path}"'] * 4, f'"./{path}/*"', f'"./**/{path}"',
                          f'{{path: "./{path}", except: "./{path}/{random_path(chance)}"}}'])


@pytest.mark.parametrize("seed", [1, 2, 3, *(
    pytest.param(seed, marks=pytest.mark.only_on("6.12")) for seed in range(4, 30))])
def test_wherever_landlock_departs_from_a_policy_a_rule_is_named(world, backend, seed):
    chance = random.Random(seed)
    policy = world.policy("files:\n" + "".join(
        f"  {kind}:\n" + "".join(f"    - {random_rule(chance)}\n" for _ in range(count))
        for kind, count in [("read", 3), ("write", 3), ("read_only", 1), ("deny", 1)]))
    paths = sorted({world.file(f"{random_path(chance)}/f") for _ in range(40)})
    cases = [(access, path) for path in paths for access in ("read", "write")]

    run = world.run(["attempt", *(word for case in cases for word in case)], policy,
                    options=["--best-effort"])

    events = [run.event(op=access, path=path) for access, path in cases]
    assert [event["result"] for event in events] == run.lines
    for event in events:
        if event["verdict"] == "would_deny" and event["rule"] != "default":
            assert event["rule"] in run.unenforced
        # What an `except` left to no rule, or what the policy allows and Landlock refused.
        elif event["verdict"] in ("would_deny", "none"):
            assert run.unenforced, event
        elif event["verdict"] == "allow":
            assert event["result"] == "ok"
        # What stands in for a denied file cannot be opened at all.
        elif event["op"] == "read" or event.get("special"):
            assert (event["verdict"], event["result"]) == ("deny", backend.refused_file)
        else:
            assert (event["verdict"], event["result"]) == ("deny", backend.refused_change)
    assert {"allow", "deny"} & {event["verdict"] for event in events}
