"""Rules by host name, against a real resolver and real servers."""

import json
import shutil
import socket
import struct
from pathlib import Path

import pytest
from harness import machine
from harness.adoption import Daemon, Shell, detach, make_cgroup, watch
from harness.internet import APART, COMMIT, EDGES, HTTP, PROXY, SHARED, SHARED_6, TLS, Internet

NO_ADDRESS = "ENXIO"  # from `attempt dial`
CUT_OFF = "ETIMEDOUT"  # a stream that has had a segment refused
API = f"api.test:{TLS}"


@pytest.fixture(scope="module")
def started_internet(tmp_path_factory):
    internet = Internet(tmp_path_factory.mktemp("internet"))
    with internet.cleanup:
        internet.start()
        yield internet


@pytest.fixture
def internet(started_internet, world):
    shutil.copy(started_internet.certificate, world.ws / "ca.pem")
    shutil.copy(Path(machine.__file__).with_name("raw_client.py"), world.ws)
    started_internet.forget()
    yield started_internet
    started_internet.hang_up()


def allowing(world, *rules, more=""):
    lines = "".join(f"    - {json.dumps(rule)}\n" for rule in rules)
    return world.policy(f"extends: [default]\nnetwork:\n  allow:\n{lines}{more}")


def calls(name, *targets):
    return [word for target in targets for word in (name, target)]


def raw(*expressions):
    return ["/usr/bin/python3", "-IS", "raw_client.py", *expressions]


def expire_answers(world, name):
    """Ends the life of what runs have learned of a name. Returns how many seconds that was."""
    pin = next(machine.PINS.glob(f"*-{world.backend.name}-*/learned_names"))
    entries = json.loads(world.control(["bpftool", "-j", "map", "dump", "pinned", pin]).stdout)
    for entry in entries:
        value = bytes(int(byte, 16) for byte in entry["value"])
        learned, expires = struct.unpack_from("QQ", value, 24)
        if value[48:].startswith(name.encode() + b"\0") and expires:
            life = round((expires - learned) / 1e9)
            world.control(["bpftool", "map", "update", "pinned", pin, "key", *entry["key"], "value",
                           *map(str, value[:32] + bytes(8) + value[40:])])
    return life


def refusals(run, op):
    return [(event.get("host"), event["rule"]) for event in run.events(op=op, verdict="deny")]


def test_an_allowed_name_needs_no_rule_for_the_resolver(world, backend, internet):
    beside_resolver = world.server("127.0.0.1")
    policy = allowing(world, API, f"gone.test:{TLS}")
    command = ["attempt", "connect", f"{SHARED}:{TLS}",
               *calls("dial", f"gone.test:{TLS}", API, f"api.test:{HTTP}", f"apart.test:{TLS}"),
               *calls("connect", f"{APART}:{TLS}", beside_resolver.address)]

    run = world.run(command, policy)

    refused = backend.refused_network
    assert run.lines == [refused, NO_ADDRESS, "ok", refused, NO_ADDRESS, refused, refused]
    assert internet.questions == {"api.test", "gone.test"}
    assert set(refusals(run, "dns")) == {("apart.test", "default")}
    assert run.event(op="connect", port=TLS, verdict="allow")["rule"] == policy.rule(API)
    assert run.event(op="connect", port=HTTP)["host"] == "api.test"
    answer = run.events(op="dns", action="answer", host="api.test", detail="A")[0]
    assert (answer["addresses"], answer["ttl"], answer["address"]) == ([SHARED], 60, "127.0.0.1")
    assert run.events(action="answer", host="gone.test", detail="A NXDOMAIN")
    assert 'add "apart.test:443" to network.allow' in [
        denial["fix"] for denial in run.receipt["effects"]["denied"]]
    assert world.control(command).lines == ["ok", NO_ADDRESS, *["ok"] * 5]


@pytest.mark.only_on("6.12")
def test_no_first_connect_races_with_its_answer(world, internet):
    names = [f"N{n}.Cdn.test:{HTTP}" for n in range(EDGES)]
    command = ["attempt", *calls("dial", *names, f"notcdn.test:{HTTP}", f"e0.edge.test:{HTTP}")]

    run = world.run(command, allowing(world, "*.cdn.test"))

    assert run.lines == ["ok"] * EDGES + [NO_ADDRESS] * 2
    assert [(event["host"], event["address"]) for event in run.events(op="connect", port=HTTP)] \
        == [(f"n{n}.cdn.test", f"192.0.2.{10 + n}") for n in range(EDGES)]
    assert world.control(["attempt", *command[-4:]]).lines == ["ok", "ok"]


def test_lookups_work_over_ipv6_and_tcp_and_by_search_domain_and_hosts_file(world, internet):
    internet.configure(world, "resolv.conf",
                       "nameserver ::1\nsearch none.test corp.test\noptions ndots:5\n")
    internet.configure(world, "hosts", f"127.0.0.1 localhost\n{APART} first Listed.test # pet\n")
    names = [f"{name}:{HTTP}" for name in "six.test both.test many.test db listed.test".split()]

    policy = allowing(world, *names)

    run = world.run(["attempt", *calls("dial", *names)], policy)

    assert run.lines == ["ok"] * len(names)
    explained = world.sworn("policy", "explain", policy, "connect", f"db.corp.test:{HTTP}")
    assert explained.stdout.startswith("allow")
    assert run.denials == []
    assert run.event(op="connect", protocol="tcp", host="six.test")["address"] == SHARED_6
    assert len(run.events(action="answer", protocol="tcp", detail="A")[0]["addresses"]) == 40
    assert [entry["host"] for entry in run.receipt["effects"]["connections"]
            if entry.get("port") == HTTP] == [
        "six.test", "both.test", "many.test", "db.corp.test", "listed.test"]


def test_a_private_address_needs_its_rule_to_say_so(world, backend, internet):
    command = ["attempt", *calls("dial", *(f"inside.test:{port}" for port in (HTTP, TLS, PROXY)))]
    policy = allowing(world, "inside.test", {"host": f"inside.test:{TLS}", "private": True},
                      f"127.0.0.2:{PROXY}")

    run = world.run(command, policy)

    assert run.lines == [backend.refused_network, "ok", "ok"]
    assert refusals(run, "connect") == [("inside.test", "sworn:private-address")]
    assert world.control(command).lines == ["ok"] * 3


def test_a_run_cannot_serve_names_or_use_another_runs_addresses(world, backend, internet):
    policy = allowing(world, API)
    first = world.start(f"attempt dial {API}; read go", policy)
    assert first.read_line() == "ok"
    command = ["attempt", "connect", f"{SHARED}:{TLS}", "bind", "udp/127.0.0.9:53"]

    second = world.run(command, policy)

    first.finish(b"\n", status=0)
    assert second.lines == [backend.refused_network] * 2
    assert second.event(op="listen")["rule"] == "sworn:resolver-port"
    assert world.control(command).lines == ["ok", "ok"]


def test_an_address_from_before_the_watch_is_allowed_and_marked(world, backend, internet):
    agent = Shell(world, cgroup=make_cgroup(world, "names"))
    assert agent.attempt("dial", API) == agent.attempt("connect", f"{APART}:{TLS}") == "ok"

    run = watch(world, "--pid", agent.pid, "-p", allowing(world, f"gone.test:{TLS}", API))

    assert agent.attempt("connect", f"{SHARED}:{TLS}") == "ok"
    assert agent.attempt("connect", f"{APART}:{TLS}") == backend.refused_network
    assert agent.attempt("dial", API) == "ok"
    assert agent.attempt("dial", f"evil.test:{TLS}") == NO_ADDRESS
    assert world.control(["attempt", "dial", f"evil.test:{TLS}"]).lines == ["ok"]
    detach(run)
    assert [(event["host"], event.get("inferred"))
            for event in run.events(op="connect", address=SHARED)] == [
        ("api.test", True), ("api.test", None)]


@pytest.mark.backend("lsm")
def test_a_name_allows_nothing_once_the_packets_are_out_of_sight(world, internet):
    connect = f"attempt connect {SHARED}:{TLS}"
    run = world.start(f"attempt dial {API}; {connect}; echo $$; read go; {connect}",
                      allowing(world, API))
    assert [run.read_line(), run.read_line()] == ["ok", "ok"]

    (make_cgroup(world, "elsewhere") / "cgroup.procs").write_text(run.read_line())

    assert run.finish(b"\n").lines == ["EPERM"]
    assert world.control(connect).lines == ["ok"]
    assert run.event(op="connect", verdict="deny")["rule"] == "sworn:uninspected"


def test_each_of_two_runs_judges_a_question_and_records_it_once(world, internet):
    agent = Shell(world, cgroup=make_cgroup(world, "names"))
    wide, narrow = (watch(world, "--pid", agent.pid, "-p", allowing(world, rule))
                    for rule in ("*.test", API))

    assert agent.attempt("dial", API) == "ok"
    assert agent.attempt("dial", f"apart.test:{TLS}") == NO_ADDRESS

    for run in wide, narrow:
        detach(run)
        assert run.event(op="dns", action=None, host="api.test", detail="A")["result"] == "ok"
        assert run.event(op="disconnect")["host"] == "api.test"
    assert "apart.test" not in internet.questions
    assert {(event["verdict"], event["denied_by"]) for event in wide.events(host="apart.test")} \
        == {("allow", narrow.receipt["run"]["id"])}


def test_an_answer_expires(world, backend, internet):
    run = world.start(f"""
        attempt dial {API} connect {SHARED}:{TLS}
        read go
        attempt connect {SHARED}:{TLS} dial {API}
    """, allowing(world, API))
    assert [run.read_line(), run.read_line()] == ["ok", "ok"]

    assert expire_answers(world, "api.test") == 60 + 300
    run.finish(b"\n", status=0)

    assert run.lines == [backend.refused_network, "ok"]
    assert run.event(verdict="deny", port=TLS)["rule"] == "sworn:answer-expired"


@pytest.mark.needs("rules within rules")
def test_a_name_cache_is_refused_whatever_else_allows_it(world, backend, internet):
    command = ["attempt", "connect", "unix:/run/nscd/socket"]
    run = world.start(f"read go; {' '.join(command)}", allowing(world, API, "unix:/run"))
    cache = world.server(Path("/run/nscd/socket"))

    run.process.stdin.write(b"\n")
    result = run.read_line()
    control = world.control(command)
    cache.socket.close()
    shutil.rmtree("/run/nscd")
    run.finish(status=0)

    event = run.events(op="connect", path="/run/nscd/socket")[-1]
    assert (event["verdict"], event["rule"], result) == (
        "deny", "sworn:name-service", backend.refused_network)
    assert control.lines == ["ok"]


def test_only_allowed_questions_reach_the_resolver(world, internet):
    command = raw('ask(question("secret.evil.test"))', 'ask(question("API.test"))',
                  'ask(question("api.test") + question("smuggled.test"))',
                  'ask_over_tcp("api.test", size=1)', 'ask_over_tcp("tcp.evil.test", size=5)',
                  'ask_over_tcp("api.test", "second.evil.test")')

    run = world.run(command, allowing(world, API))

    assert run.lines == ["EPERM", "1", "EPERM", "1", CUT_OFF, CUT_OFF]
    assert internet.questions == {"api.test"}
    assert refusals(run, "dns") == [
        ("secret.evil.test", "default"), ("api.test", "sworn:unreadable"),
        ("tcp.evil.test", "default"), ("second.evil.test", "default")]
    assert world.control(command).lines == ["0", "1", "1", "1", "0", "1"]


def test_only_the_configured_resolver_is_believed(world, backend, internet):
    internet.configure(world, "resolv.conf", "nameserver ::1\n")
    command = raw('ask(question("api.test"))', 'ask(question("evil.test"))',
                  f'connect_without_waiting(("{SHARED}", {TLS}))')
    policy = allowing(world, API, "udp/127.0.0.1:53", more="  deny: [evil.test]\n")

    run = world.run(command, policy)

    assert run.lines == ["1", "EPERM", backend.refused_network]
    assert refusals(run, "dns") == [("evil.test", policy.rule("deny:"))]
    assert world.control(command).lines == ["1", "1", "ok"]


def test_two_names_on_one_address_are_told_apart(world, internet):
    datagrams = world.server(SHARED, socket.SOCK_DGRAM)
    tls, http = f'("api.test", {TLS})', f'("api.test", {HTTP})'
    attempts = {
        f'greet({tls}, client_hello("api.test"), 7)': "ServerHello",
        f'greet({tls}, client_hello("API.test", 11))': "ServerHello",
        f'get({http}, "api.test.:{HTTP}")': "200",
        f'greet({tls}, client_hello("evil.test"))': CUT_OFF,
        f'greet({tls}, client_hello("evil.test", 11), 7)': CUT_OFF,
        f'greet({tls}, client_hello(None))': CUT_OFF,
        f'greet_from_file({tls}, client_hello("api.test"))': CUT_OFF,
        f'get({http}, "evil.test")': CUT_OFF,
        f'get({http}, "api.test", "http://evil.test/")': CUT_OFF,
        f'send_datagram(("api.test", {datagrams.port}))': "EPERM",
    }

    run = world.run(raw(*attempts), allowing(world, "api.test"))

    assert run.lines == list(attempts.values())
    assert (internet.server_names, internet.requests) == (["api.test", "API.test"], ["api.test."])
    assert datagrams.arrivals() == 0
    assert [(event["action"], event.get("host"), event["rule"])
            for event in run.events(verdict="deny")] == [
        ("hello", "evil.test", "default"), ("hello", "evil.test", "default"),
        ("hello", "api.test", "sworn:no-server-name"), ("send", "api.test", "sworn:unreadable"),
        ("hello", "evil.test", "default"), ("proxy", "api.test", "default"),
        ("send", "api.test", "default")]
    refused = run.events(action="hello", verdict="deny")[0]
    assert run.event(seq=refused["connection"])["verdict"] == "allow"
    assert world.control(raw(*attempts)).lines == [
        "ServerHello", "ServerHello", "200", *["ServerHello"] * 4, "200", "200", "1"]


FETCH_WITH_PYTHON = f"""
import ssl, urllib.request
context = ssl.create_default_context(cafile="ca.pem")
print(urllib.request.urlopen("https://both.test:{TLS}/", context=context).read().decode(), end="")
"""
FETCH_WITH_NODE = f"""
const options = {{ca: require("fs").readFileSync("ca.pem"), servername: "both.test"}};
const fetch = more => require("https").get("https://both.test:{TLS}/", {{...options, ...more}},
                                           response => response.pipe(process.stdout));
const proxy = process.env.https_proxy;
if (proxy)
    require("http").request(proxy, {{method: "CONNECT", path: "both.test:{TLS}"}})
        .on("connect", (_, socket) => fetch({{socket}})).end();
else
    fetch();
"""


@pytest.mark.only_on("6.12")
@pytest.mark.parametrize("proxied", [False, True], ids=["direct", "proxied"])
@pytest.mark.slow
def test_real_clients_fetch_an_allowed_host(world, internet, proxied):
    world.file("fetch.py", FETCH_WITH_PYTHON)
    world.file("fetch.js", FETCH_WITH_NODE)
    script = f"""
        set -e
        {f"export https_proxy=http://127.0.0.1:{PROXY}" * proxied}
        curl -sS --cacert ca.pem https://both.test:{TLS}/
        /usr/bin/python3 -IS fetch.py
        node fetch.js
        git -c http.sslCAInfo=ca.pem ls-remote https://both.test:{TLS}/ main
    """

    run = world.run(script, allowing(world, f"both.test:{TLS}", f"localhost:{PROXY}"))

    assert run.lines == ["served"] * 3 + [f"{COMMIT}\trefs/heads/main"]
    assert [event for event in run.events(verdict="deny") if "protocol" in event] == []
    asked = run.events(action="proxy", detail=f"both.test:{TLS}") if proxied else \
        run.events(action="hello", host="both.test", verdict="allow", detail="TLS")
    assert len({event["exe"] for event in asked}) == 4
    assert any("final host was not seen" in spot
               for spot in run.receipt["evidence"]["blind_spots"]) == proxied
    assert ("final host was not seen" in world.sworn("show", run.folder).stdout) == proxied


@pytest.mark.needs("changing a policy")
def test_a_name_can_be_granted(world, internet):
    run = world.start(f"attempt dial {API}; read go; attempt dial {API} dial evil.test:{TLS}")
    assert run.read_line() == NO_ADDRESS

    world.sworn("grant", run.folder, "connect", API, "--for", "1h")
    run.finish(b"\n", status=0)

    assert run.lines == ["ok", NO_ADDRESS]
    assert run.event(op="connect", port=TLS)["rule"] == "sworn:grant"


@pytest.mark.needs("the daemon")
def test_a_run_that_the_kernel_starts_has_its_rules_names(world, internet):
    agent = shutil.copy(shutil.which("attempt", path=world.env["PATH"]), world.out / "agent")
    policy = world.policy(f'network: {{allow: ["{API}", "*.cdn.test"]}}')
    command = [agent, *calls("dial", API, f"n1.cdn.test:{HTTP}", f"apart.test:{TLS}")]
    daemon = Daemon(world, f"rules: [{{match: {{exe: {agent}}}, policy: {policy.path}}}]")

    assert world.control(command).lines == ["ok", "ok", NO_ADDRESS]

    [run] = daemon.lift()
    assert set(refusals(run, "dns")) == {("apart.test", "default")}
    assert world.control(command).lines == ["ok"] * 3


@pytest.mark.slow
def test_a_rule_for_a_program_is_for_it_and_its_descendants(world, backend, internet):
    for_git = {"host": [f"git.test:{TLS}", f"{APART}:{HTTP}"], "programs": ["/usr/bin/git"]}
    by_address = f"attempt connect {APART}:{HTTP}"
    script = f"""
        attempt dial git.test:{TLS}
        {by_address}
        git -c 'alias.try=!{by_address}' try
        attempt dial {API}
        git -c http.sslCAInfo=ca.pem ls-remote https://git.test:{TLS}/ main
        curl -s --cacert ca.pem https://git.test:{TLS}/ || echo failed
    """
    policy = allowing(world, API, for_git)

    run = world.run(script, policy)

    listed = f"{COMMIT}\trefs/heads/main"
    assert run.lines == [*[backend.refused_network] * 2, "ok", "ok", listed, "failed"]
    assert run.events(action="hello", verdict="allow")[0]["rule"] == policy.rule("programs")
    assert run.event(action="hello", verdict="deny")["exe"] == "/usr/bin/curl"
    assert world.control(script).lines == [*["ok"] * 4, listed, "served"]


def test_observing_gives_names_outcomes_and_sizes(world, internet):
    # Its port stays in TIME_WAIT, so no other test may use it.
    command = raw(f'get(("api.test", {HTTP}), "evil.test")', 'ask(question("apart.test"))',
                  'connect_without_waiting(("apart.test", 9))',
                  f'connect_without_waiting(("apart.test", {HTTP}))',
                  "serve_self(8124, 700, 50000)")

    policy = allowing(world, "api.test")

    run = world.run(command, policy, options=["--observe"])

    assert run.lines == ["200", "1", "ECONNREFUSED", "ok", "50000"]
    assert run.event(action="hello")["verdict"] == "would_deny"
    assert run.events(op="dns", host="apart.test", verdict="would_deny")
    assert [event["result"] for event in run.events(op="connect", host="apart.test")] == [
        "ECONNREFUSED", "ok"]
    client, server = run.event(op="connect", port=8124), run.event(op="accept", local_port=8124)
    ends = [run.event(op="disconnect", connection=start["seq"]) for start in (client, server)]
    assert [(end["sent"], end["received"]) for end in ends] == [(700, 50000), (50000, 700)]
    assert all(end["duration_ns"] > 0 and end["exe"] == client["exe"] for end in ends)
    learnt = world.sworn("policy", "learn", run.folder).stdout
    assert f"apart.test:{HTTP}" in learnt and "192.0.2." not in learnt and ":53" not in learnt
    assert "apart.test" in world.sworn("policy", "test", policy, run.folder, status=1).stdout
    [accepted] = run.receipt["effects"]["accepted"]
    assert (accepted["port"], accepted["sent"], accepted["received"]) == (8124, 50000, 700)


def test_the_budget_sent_stops_the_byte_that_is_too_many(world, internet):
    sink = world.server("127.0.0.2", socket.SOCK_DGRAM)
    policy = allowing(world, sink.address, more="budget: {sent: 3}\n")
    own = "udp/127.0.0.1:8123"
    enough = ["attempt", "bind", own, *calls("sendmsg", *[own] * 5, *[sink.address] * 3)]

    assert world.run(enough, policy).lines == ["ok"] * 9
    assert sink.arrivals() == 3
    run = world.run([*enough, "sendmsg", sink.address], policy, status=124)

    assert sink.arrivals() == 3
    assert run.event(verdict="deny")["rule"] == "sworn:budget-sent"
