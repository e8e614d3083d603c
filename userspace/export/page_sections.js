// SPDX-License-Identifier: Apache-2.0
// The sections of the page, most important first.

const {effects} = receipt;
const NETWORK_LISTS = ["connections", "proxied", "listeners", "accepted", "lookups"];
const network = NETWORK_LISTS.flatMap(list => effects[list]);
const onRecord = words => receipt.verdict.evidence === "complete" ? `${words}.` : `${words} on record.`;
const omittedNote = list => receipt.omitted[list] > 0 &&
  make("p.note", `${number(receipt.omitted[list])} more are left out; 'sworn show --all' lists them.`);
const MEANINGS = {
  held: "Nothing against the policy took effect.",
  observed: "The policy was only observed: nothing was refused.",
  complete: "Every attempt is accounted for.",
  accepted: "Every claim of the task is confirmed.",
  rejected: "The record contradicts a claim of the task.",
  none: "The run had no task to judge.",
};

function ending() {
  const run = receipt.run ?? {};
  if (!run.ended) return "has no recorded end";
  const cause = wordsOf(run.ended_by);
  const how = cause.startsWith("budget:") ? `ran out of ${cause.replace(":", ".")}`
    : cause === "stop" ? "was stopped" : Number.isInteger(run.exit_code) ? `exited ${run.exit_code}` : "ended";
  return `${how} after ${duration(data.duration)}`;
}

function heading() {
  const run = receipt.run ?? {};
  const started = wordsOf(run.started).replace("T", " ").replace(/(\.\d+)?Z/, " UTC");
  const place = [run.user, receipt.host?.name].filter(Boolean).map(wordsOf).join("@");
  const facts = [run.adopted === true && "adopted while running", ending(), started, place, run.workspace];
  return make("header",
    make("p", make("span.brand", "sworn"), make("span.dim", `run ${data.id}`)),
    make("h1", data.command || commandOf(data.folded.rows[0]?.[0])),
    make("p.dim", facts.filter(Boolean).map(wordsOf).join("  ·  ")));
}

function verdictCard(title, question) {
  const answer = receipt.verdict[question];
  const reasons = listOf(receipt.reasons[question]);
  return make(`div.card.verdict.${toneOf(answer)}`, make("span.dim", title), make("strong", answer),
    (reasons.length ? reasons : [MEANINGS[answer] ?? "The evidence does not settle it."])
      .map(reason => make("p", wordsOf(reason))));
}

// Holes in the record, and then what a reviewer must not miss among the rest.
function attention() {
  const found = [];
  const add = (word, text, actor, seq, tone) => found.push({word, text, actor, seq, tone});
  const remarks = kind => [...processes.values()].flatMap(process =>
    process.remarks.filter(remark => remark.kind === kind).map(remark => [process.id, remark]));
  const addRemarks = (kind, word) => remarks(kind).forEach(([id, remark]) =>
    add(word ?? remark.word, remarkText(remark), id, remark.seq));

  addRemarks("gap");
  listOf(receipt.evidence?.outages).forEach(outage =>
    add("outage", `No collector from ${wordsOf(outage.from)} to ${wordsOf(outage.to)}`));
  listOf(receipt.policy?.unenforced).filter(entry => !entry.preset).forEach(entry =>
    add("not enforced", [code(entry.rule), ": ", wordsOf(entry.reason)]));
  if (effects.unnamed_changes) add("unnamed", `${counted(effects.unnamed_changes, "change")} without a whole path`);
  addRemarks("policy");
  addRemarks("ran_own", "wrote+ran");
  effects.secret_reads.forEach(read => add("secret read", code(read.path), read.actor, read.seq));
  listOf(effects.quarantined).forEach(entry =>
    add("taken back", [entry?.setting ? [code(entry.setting), " in "] : [], code(entry?.path)].flat()));
  listOf(effects.hidden_reads).forEach(read => add("hidden", code(read.path), read.actor, read.seq));
  effects.changed.filter(change => change.warning && !change.group).forEach(change =>
    add(change.change, [code(change.path), " ", tag(change.warning)], change.actor, change.seq));
  addRemarks("survived");
  effects.not_started.forEach(entry =>
    add("not started", [code(entry.path), ` (${entry.result})`], entry.actor, entry.seq));
  for (const process of processes.values()) {
    if (process.id && !process.replaced && !["exit 0", "unknown"].includes(process.status)) {
      add(process.status, code(brief(process.command)), process.above || process.id, 0, "bad");
    }
  }
  return found;
}

function verdicts() {
  const items = attention();
  return [
    !data.trusted && make("p.alert.bad", "This run's signer is not trusted, so anyone could have written it."),
    "unfinished" in data && make("p.alert.warn", `This run is unfinished: ${data.unfinished}`),
    make("div.verdicts", verdictCard("Containment", "containment"), verdictCard("Evidence", "evidence"),
         verdictCard("Outcome", "outcome")),
    items.length > 0 && make("h3", "Needs a look"),
    items.length > 0 && card(["What", "Detail|wide", "By", "Event"], items, item => [
      tag(item.word, item.tone), item.text, item.actor > 0 && actorLink(item.actor, item.seq),
      eventLink(item.seq, item.actor)]),
  ];
}

function claims() {
  return card(["Result", "Claim|wide", "Because|wide", "Events"], listOf(receipt.task?.claims), claim => [
    tag(claim.result), code(claim.claim), wordsOf(claim.reason),
    listOf(claim.events).filter(Number.isInteger).slice(0, 3).map(seq => [eventLink(seq), " "])],
  "The task has no claims on record.");
}

function changes() {
  const order = ["deleted", "modified", "renamed", "created", "maybe_modified"];
  const headings = ["Change", "Path|wide", "By", "Event"];
  const cells = change => [
    tag(change.metadata_only ? "metadata" : change.change),
    [change.from && [code(change.from), " → "], code(change.path + (change.type === "directory" ? "/" : "")),
     change.warning && [" ", tag(change.warning)]],
    actorLink(change.actor, change.seq), eventLink(change.seq, change.actor)];
  const groups = new Map([[undefined, []]]);

  for (const change of effects.changed) {
    if (!groups.has(change.group)) groups.set(change.group, []);
    groups.get(change.group).push(change);
  }
  const own = groups.get(undefined).sort((a, b) => order.indexOf(a.change) - order.indexOf(b.change));
  const folds = [...groups].slice(1).map(([name, list]) => {
    const fold = make("details", make("summary", tag("folded"), ` ${counted(list.length, "change")} in `, code(name)));
    fold.addEventListener("toggle", () => fold.append(...table(headings, list, cells)), {once: true});
    return fold;
  });
  return card(headings, own, cells, !folds.length && onRecord("Nothing changed"), folds, omittedNote("changed"));
}

function targetOf(entry) {
  if (entry.op === "dns") return entry.host ?? ".";
  const host = entry.host ?? (entry.address?.includes(":") ? `[${entry.address}]` : entry.address);
  const place = host ? `${entry.protocol === "udp" ? "udp/" : ""}${host}:${entry.port}`
    : (entry.protocol === "unix" ? "unix:" : "") + (entry.path ?? "");
  return [entry.action, place, entry.to && `→ ${entry.to}`, entry.detail].filter(Boolean).join(" ");
}

const resultsOf = entry => Object.entries(entry.results).map(([result, count]) => make("div", result, times(count)));

function denials() {
  return card(["Verdict", "Attempt|wide", "Why, and the smallest fix|wide", "By", "Event"], effects.denied, entry => [
    tag(entry.denied_by ? "deny" : entry.verdict),
    [code(`${entry.op} ${targetOf(entry)}`), times(entry.count), entry.results.ok > 0 && [" ", tag("took effect")]],
    [entry.reason, make("div.dim", entry.fix ? "To allow: " : "No fix: ", entry.fix ?? entry.why_no_fix)],
    actorLink(entry.actor, entry.seq), eventLink(entry.seq, entry.actor)],
  onRecord("Nothing was denied"), omittedNote("denied"));
}

function timelineRow([id, depth, folded]) {
  const process = processes.get(id);
  const whole = Math.max(data.duration, 1);
  const passed = process.status === "exit 0";
  const bar = make(passed || process.status === "unknown" ? "div" : "div.failed");
  const sameFolder = !process.cwd || process.cwd === (processes.get(process.above).cwd || ".");

  bar.style.left = `${Math.min(99, 100 * process.start / whole)}%`;
  bar.style.width = `${100 * (process.end - process.start) / whole}%`;
  return [
    nested(depth, [button("link.name", brief(process.command), () => explain(id)),
                   !sameFolder && make("span.dim", " in ", code(process.cwd)),
                   folded > 0 && make("span.dim", ` +${number(folded)} folded`)],
           process.remarks.filter(remark => remark.kind !== "read_own"),
           process.moreRemarks > 0 && make("div.dim", `and ${number(process.moreRemarks)} more`)),
    tag(process.status, passed ? "plain" : process.status === "unknown" ? "warn" : "bad"),
    make("span.dim", duration(process.end - process.start)), make("div.track", bar)];
}

function timeline() {
  const holder = make("div");
  const unfold = set(make("input"), {type: "checkbox", id: "unfold", onchange: draw});
  function draw() {
    const {rows, total} = unfold.checked ? data.unfolded : data.folded;
    holder.replaceChildren(longCard(["Command|wide", "Status", "Took", `0 to ${duration(data.duration)}|time`],
      rows, timelineRow, onRecord("No process ran"), total > rows.length &&
        make("p.note", `${number(total - rows.length)} more are left out; 'sworn tree' draws them.`)));
  }
  draw();
  const hidden = data.unfolded.total - data.folded.total;
  return [hidden > 0 && make("div.controls",
    make("label", unfold, ` Also show ${number(hidden)} that are folded: forks, and what build tools ran`)), holder];
}

function connections() {
  const bytes = entry => "sent" in entry && `${number(entry.sent)} sent, ${number(entry.received)} received`;
  return card(["Kind", "Address|wide", "Results", "Bytes", "By", "Event"], network, entry => [
    tag(entry.op, "plain"),
    [code(targetOf(entry)), entry.host && entry.op !== "dns" && make("span.dim", ` at ${entry.address}`)],
    resultsOf(entry), bytes(entry), actorLink(entry.actor, entry.seq), eventLink(entry.seq, entry.actor)],
  onRecord("No connections"), NETWORK_LISTS.map(omittedNote));
}

function foldingNote() {
  const parts = Object.entries(data.leftOut).map(([what, count]) => `${number(count)} ${what} are left out`);
  if (data.repeats) parts.unshift(`${counted(data.repeats, "repeat")} by the same process are folded into a count`);
  const words = `Of ${counted(receipt.evidence.events, "event")}, ${parts.join("; ")}. 'sworn log' has them all.`;
  return parts.length > 0 && set(make("p.note", words), {id: "folding"});
}

function eventList() {
  const headings = ["Event", "After", "Op", "Target|wide", "Verdict", "Result", "By"];
  const holder = make("div");
  const status = set(make("span.dim"), {id: "matches", role: "status"});
  const search = set(make("input"), {type: "search", id: "search", ariaLabel: "Search events", oninput: draw,
                                     placeholder: "Search paths, commands, hosts and rules (press /)"});
  const ops = [...new Set(events.map(event => event.op))].sort();
  const op = set(make("select", ["any op", ...ops].map(name => make("option", name))),
                 {id: "op", ariaLabel: "Op", onchange: draw});
  const denied = set(make("input"), {type: "checkbox", id: "denied", onchange: draw});
  const everyone = button("button", "", () => showEventsOf(0));
  let actor = 0;

  function matches(event, words) {
    if ((op.selectedIndex && event.op !== op.value) || (actor && event.actor !== actor)) return false;
    if (denied.checked && !event.verdict.endsWith("deny")) return false;
    if (!words.length) return true;
    const process = processes.get(event.actor) ?? {command: ""};
    event.words ??= `#${event.seq} ${event.op} ${event.result} ${event.target} ${event.rule}`.toLowerCase();
    process.words ??= process.command.toLowerCase();
    return words.every(word => event.words.includes(word) || process.words.includes(word));
  }
  function draw() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = events.filter(event => matches(event, words));
    status.textContent = `${number(found.length)} of ${counted(events.length, "row")}`;
    set(everyone, {hidden: !actor, textContent: `Only pid ${processes.get(actor).pid}: clear`});
    holder.replaceChildren(longCard(headings, found, event => [
      eventLink(event.seq, event.actor), make("span.dim", duration(event.time)), event.op,
      [code(event.target), times(event.count)],
      event.verdict.endsWith("deny") ? tag(event.verdict) : make("span.dim", event.verdict), event.result,
      actorLink(event.actor, event.seq)], "No event on this page matches."));
  }
  showEventsOf = id => {
    actor = id;
    draw();
    search.focus();
  };
  document.addEventListener("keydown", key => {
    if (key.key !== "/" || key.target === search || dialog.open) return;
    key.preventDefault();
    search.focus();
  });
  draw();
  return [make("div.controls", search, op, make("label", denied, " Denied only"), everyone, status),
          foldingNote(), holder];
}

function record() {
  const {policy, runtime, revision, evidence, host, task} = receipt;
  const inexact = listOf(policy?.unenforced).filter(entry => entry.preset);
  return make("div.card", definitions([
    ["Policy", policy?.name], ["Mode", policy?.mode], ["Policy digest", policy?.sha256],
    ...listOf(policy?.reloads).map(reload => ["Reload", reload]),
    ...listOf(policy?.grants).map(grant => ["Grant", grant]),
    ["Task", task?.id], ["Owner", task?.owner],
    ["Backend", runtime?.backend], ["Inexact preset rules", inexact.map(entry => wordsOf(entry.rule)).join(", ")],
    ["Kernel", host?.kernel], ["Commit before", revision?.before], ["Commit after", revision?.after],
    ["Events", `${number(evidence.events)} recorded, ${number(evidence.lost)} lost`],
    ["Head of the chain", evidence.head], ["Signer", data.signer],
    ...listOf(evidence.blind_spots).map((spot, at) => [at ? "" : "Not seen", spot]),
  ]), make("p.note", "This page is a copy, and is not signed. 'sworn verify' checks the run folder itself."));
}

const sections = [
  ["Verdicts", verdicts],
  receipt.task && ["Claims", claims, listOf(receipt.task.claims).length],
  ["Changes", changes, effects.changed.length + (receipt.omitted.changed ?? 0)],
  ["Denials", denials, effects.denied.length + (receipt.omitted.denied ?? 0)],
  ["Processes", timeline, data.unfolded.total],
  ["Connections", connections, network.length],
  ["Events", eventList, receipt.evidence.events],
  ["Record", record],
].filter(Boolean);
const titled = (kind, title, count) => make(kind, title, count !== undefined && make("span", number(count)));

document.title = visible(`sworn: ${(data.command || data.id || "").slice(0, 80)}`);
document.body.append(
  heading(),
  make("nav", make("div", sections.map(([title, , count]) =>
    set(titled("a", title, count), {href: `#${title.toLowerCase()}`})))),
  make("main", sections.map(([title, build, count]) =>
    set(make("section", titled("h2", title, count), build()), {id: title.toLowerCase()}))),
  dialog);
