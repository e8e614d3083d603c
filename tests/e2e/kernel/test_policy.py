"""Policies as the kernel applies them: modes, size, and agreement with `policy explain`."""

import random

import pytest


def test_a_misspelt_key_stops_the_run_and_names_its_line(world):
    policy = world.policy("""
        files:
          read: [.]
          wirte: [.]
    """)

    run = world.run("echo ran", policy, status=125)

    assert run.stdout == "" and not run.started
    assert policy.rule("wirte") in run.stderr and '"wirte"' in run.stderr
    assert world.run("echo ran", world.policy("files: {write: [.]}")).lines == ["ran"]


def test_a_rule_that_cannot_be_enforced_stops_the_run_and_names_its_line(world):
    """The kernel sees no URLs."""
    policy = world.policy("""
        network:
          allow: ["https://api.example.test/v1"]
    """)

    run = world.run("echo ran", policy, status=125)

    assert run.stdout == "" and not run.started
    assert policy.rule("allow:") in run.stderr


@pytest.mark.smoke
@pytest.mark.parametrize("mode, options", [("observe", []), ("enforce", ["--observe"])],
                         ids=["by key", "by flag"])
def test_observing_refuses_nothing_and_says_what_it_would(world, mode, options):
    secret, server = world.file(world.out / "secret"), world.server()
    rules = "exec: {deny: [/usr/bin/true]}"
    command = ["attempt", "read", secret, "exec", "/usr/bin/true", "connect", server.address]

    run = world.run(command, world.policy(f"mode: {mode}\n{rules}"), options=options)

    assert run.lines == ["ok"] * 3 and run.denials == []
    assert [(event["op"], event["result"]) for event in run.events(verdict="would_deny")] == [
        ("read", "ok"), ("exec", "ok"), ("connect", "ok")]
    assert run.receipt["verdict"]["containment"] == "observed"
    enforced = world.run(command, world.policy(rules))
    assert [op for op, _ in enforced.denials] == ["read", "exec", "connect"]


def test_the_summary_of_a_refused_certificate_says_how_to_fix_it(world):
    certificate = world.out / "ca.crt"
    world.control(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                   "/CN=ca.test", "-keyout", world.out / "ca.key", "-out", certificate])
    # The client reads its certificates before it connects, and nothing listens at this port.
    client = ["openssl", "s_client", "-CAfile", certificate, "-connect", "127.0.0.1:9"]
    rules = f'network: {{allow: ["127.0.0.1:9"]}}\nfiles:\n  read: [{certificate}]\n'
    policy = world.policy(f"{rules}  deny: [{world.out}]\n")

    run = world.run(client, policy, status=1)

    assert run.denials == [("read", str(certificate))] and not run.events(op="connect", port=9)
    summary = world.sworn("show", run.folder).stdout
    assert summary.strip() in run.stderr
    for part in "out/ca.crt", "openssl", policy.rule("deny:").rpartition("/")[2], "except":
        assert part in summary
    fixed = world.policy(f"{rules}  deny: [{{path: {world.out}, except: [{certificate}]}}]\n")
    assert world.run(client, fixed, status=1).event(op="connect", port=9)["verdict"] == "allow"
    assert "connect" in world.control(client, status=1).stderr


FOLDERS = ["a", "b", "ab", ".c"]
FILES = ["x.c", "y.h", ".env", "xy"]
FOLDER_GLOBS = [*FOLDERS, "*", "**", "?", "[a-b]", "{a,.c}", "a*"]
FILE_GLOBS = [*FILES, "*.c", "x*", "*.{c,h}", "?y"]


def random_rules(chance, count):
    return ", ".join('"./%s"' % "/".join([
        *chance.choices(FOLDER_GLOBS, k=chance.randint(1, 2)),
        *chance.choices(FILE_GLOBS, k=chance.randint(0, 1))]) for _ in range(count))


def explain(world, policy, access, target):
    answer = world.sworn("policy", "explain", policy, access, target, status=None)
    verdict, rule = answer.stdout.split()[:2]
    assert answer.status == {"allow": 0, "deny": 1}[verdict]
    return verdict, rule.rstrip(":,")


@pytest.mark.smoke
@pytest.mark.needs("rules within rules")
@pytest.mark.parametrize("seed", [1, 2])
def test_explain_agrees_with_the_kernel_on_files(world, seed):
    chance = random.Random(seed)
    policy = world.policy(f"""
        files:
          read: [{random_rules(chance, 4)}]
          write: [{random_rules(chance, 4)}]
          read_only: [{random_rules(chance, 2)}]
          deny: [{random_rules(chance, 2)}]
    """)
    paths = sorted({world.file("/".join([*chance.choices(FOLDERS, k=chance.randint(1, 3)),
                                         chance.choice(FILES)])) for _ in range(20)})
    cases = [(access, path) for path in paths for access in ("read", "write")]

    run = world.run(["attempt", *(word for case in cases for word in case)], policy)

    events = [run.event(op=access, path=path) for access, path in cases]
    assert [(event["verdict"], event["rule"]) for event in events] == [
        explain(world, policy, *case) for case in cases]
    assert [line == "ok" for line in run.lines] == [event["verdict"] == "allow" for event in events]
    assert len({event["rule"] for event in events}) >= 3, "this seed tests too little"


def test_explain_agrees_with_the_kernel_on_addresses(world):
    policy = world.policy("""
        network:
          allow:
            - "127.0.1.0/24:7000-7010"
            - "127.0.2.2"
            - "[::1]:7005"
          deny:
            - "127.0.1.128/25:7010"
            - "127.0.2.0/24:7000"
    """)
    targets = [f"{host}:{port}" for host in ("127.0.1.127", "127.0.1.128", "127.0.2.2", "[::1]")
               for port in (7000, 7005, 7010, 7011)]

    run = world.run(["attempt", *(word for to in targets for word in ("connect", to))], policy)

    decided = [(event["verdict"], event["rule"]) for event in run.events(op="connect")]
    assert decided == [explain(world, policy, "connect", target) for target in targets]
    assert len(set(decided)) == 6


def test_each_of_ten_thousand_rules_decides_for_itself(world, backend):
    chance = random.Random(1)
    names = [f"{chance.getrandbits(8):x}/{chance.getrandbits(64):016x}" for _ in range(10_000)]
    policy = world.policy("files:\n  read:\n" + "".join(f"    - ./{name}\n" for name in names))
    sample = [names[0], *chance.sample(names[1:-1], 20), names[-1]]
    command = ["attempt"]
    for name in sample:
        command += ["read", world.file(name), "read", world.file(name + "x")]

    run = world.run(command, policy)

    assert run.lines == ["ok", backend.refused_file] * len(sample)
    assert [run.event(path=world.ws / name)["rule"] for name in sample] == [
        policy.rule(name) for name in sample]
    assert (run.folder / "log.000001").read_bytes().startswith(b"swornlog\2\0\0\0")
    assert set(world.control(command).lines) == {"ok"}
