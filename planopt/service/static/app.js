// Text from queries and models only ever becomes text nodes. The pictures are the server's own SVG.
const $ = (id) => document.getElementById(id);
const ratio = (value) => `${value.toFixed(2)}x`;
const duration = (seconds) =>
  seconds == null ? "" : seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(2)} s`;

function element(tag, children = [], properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...[children].flat());
  return made;
}

const row = (cells, tag = "td") => element("tr", cells.map((cell) => element(tag, cell)));
const table = (headers, rows, empty) =>
  rows.length ? element("table", [row(headers, "th"), ...rows.map((r) => row(r))]) : element("p", empty);

async function request(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { ...options, headers });
  if (response.status === 401) $("sign-in").hidden = false;
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

const get = async (path) => (await request(path)).json();

async function guarded(action) {
  $("error").hidden = true;
  try {
    await action();
  } catch (error) {
    Object.assign($("error"), { hidden: false, textContent: error.message });
  }
}

// EventSource cannot send the token, so the stream is read here.
async function* events(path) {
  const reader = (await request(path)).body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const blocks = (pending + chunk.value).split("\n\n");
    pending = blocks.pop();
    for (const block of blocks) {
      const [name, data] = block.split("\n").map((line) => line.slice(line.indexOf(" ") + 1));
      yield [name, JSON.parse(data)];
    }
  }
}

async function follow(job) {
  $("trials").replaceChildren(row(["Verdict", "Time", "Speedup", "Edits"], "th"));
  Object.assign($("cancel"), { hidden: false, onclick: () => guarded(() => request(job.url, { method: "DELETE" })) });
  for await (const [name, data] of events(job.events)) {
    if (name === "job") {
      job = data;
      $("status").textContent = job.status;
      continue;
    }
    const verdict = element("span", data.verdict, { className: data.verdict === "faster" ? "faster" : "" });
    const speedup = data.seconds ? ratio(data.native_seconds / data.seconds) : "";
    $("trials").append(row([verdict, duration(data.seconds), speedup, data.detail || data.reason]));
    $("trials-count").textContent = `${$("trials").children.length - 1} trials`;
    Object.assign($("trials-box"), { hidden: false, open: true });
  }
  if (job.status === "failed") throw new Error(job.detail);
  return job.status === "done";
}

async function showVerdict(verdict) {
  const speedup = verdict.speedup;
  $("headline").textContent = speedup
    ? `${ratio(speedup.ratio)} faster (${speedup.low.toFixed(2)}–${speedup.high.toFixed(2)}): ` +
      `${duration(speedup.before_seconds)} → ${duration(speedup.after_seconds)}, ${verdict.level}`
    : "The stock plan stays";
  $("reason").textContent = verdict.reason + (verdict.replayed ? " (measured with other literals)" : "");
  $("copy-patch").onclick = () => copy(JSON.stringify(verdict.patch, null, 1));
  $("copy-sql").onclick = () => copy(verdict.sql);
  $("copies").hidden = !speedup;
  $("verdict").hidden = $("trials-box").open = false;
  const pictures = await get(`/v1/plans/${verdict.key}/pictures`).catch(() => ({}));
  for (const side of ["before", "after"]) {
    $(side).innerHTML = pictures[side] ?? "";
    $(side).parentElement.hidden = !pictures[side];
  }
  $("pictures").hidden = !pictures.before;
}

const copy = (text) =>
  guarded(async () => {
    await navigator.clipboard.writeText(text);
    $("status").textContent = "copied";
  });

function clearResult() {
  $("verdict").hidden = $("pictures").hidden = $("trials-box").hidden = true;
  $("status").textContent = "";
}

async function tune() {
  const body = JSON.stringify({ sql: $("sql").value });
  const ask = () => request("/v1/suggestions", { method: "POST", body });
  clearResult();
  $("submit").disabled = true;
  try {
    let response = await ask();
    if (response.status === 202) {
      if (!(await follow(await response.json()))) return;
      response = await ask();
    }
    if (response.status === 200) await showVerdict(await response.json());
  } finally {
    $("submit").disabled = false;
    $("cancel").hidden = true;
  }
}

async function openPlan(key) {
  clearResult();
  $("sql").value = (await get(`/v1/plans/${key}`)).sql;
  await tune();
}

const views = {
  tune: async () => null,

  async workload() {
    const { items, total } = await get("/v1/plans?limit=500");
    const link = (plan) => element("a", plan.name, { href: "#tune", onclick: () => guarded(() => openPlan(plan.key)) });
    const rows = items.map((p) => [
      link(p), duration(p.saved_seconds), p.runs, duration(p.saving_per_run), ratio(p.speedup.ratio), p.state, p.level, p.summary,
    ]);
    return [
      table(["Query", "Time saved", "Runs", "Each run saves", "Speedup", "State", "Level", "What changed"], rows, "No plan is stored yet."),
      total > items.length ? element("p", `The first ${items.length} of ${total}.`) : "",
    ];
  },

  async rules() {
    const { items } = await get("/v1/rules");
    if (!items.length) return [element("p", "No edit has won twice yet.")];
    return items.flatMap((rule) => [
      element("h2", `${rule.title} (${rule.id})`),
      element("p", `${rule.support} winners need it, for ${ratio(rule.gain)}; at worst ${ratio(rule.worst)}. It would extend ${rule.extends}.`),
      element("pre", `match:   ${rule.pattern}\nreplace: ${rule.replacement}\nwhen:    ${rule.conditions ? rule.conditions.join(", and ") || "always" : "not known"}`),
      rule.reproduction ? element("details", [element("summary", "Reproduction"), element("pre", rule.reproduction)]) : "",
    ]);
  },

  async memory() {
    const memory = await get("/v1/memory");
    const tiers = Object.entries(memory.tokens).map(([tier, t]) => [tier, t.calls, t.input, t.cached, t.output, `$${t.cost.toFixed(2)}`]);
    return [
      element("h2", `The model has cost $${memory.cost.toFixed(2)}; ${memory.recoveries} sessions were recovered`),
      table(["Pressure tier", "Calls", "Input tokens", "Cached", "Output", "Cost"], tiers, "The model has not been called."),
      element("h2", "Faults of the model"),
      table(["Fault", "Calls"], Object.entries(memory.faults), "None."),
      element("h2", "Lessons"),
      table(["Lesson"], memory.lessons.map((lesson) => [lesson]), "None yet."),
      element("h2", "Recurring failures"),
      table(["Count", "Kind", "Cause"], memory.to_improve.map((f) => [f.count, f.kind, f.cause]), "None."),
    ];
  },
};

async function navigate() {
  const current = Object.hasOwn(views, location.hash.slice(1)) ? location.hash.slice(1) : "tune";
  for (const name of Object.keys(views)) $(`${name}-view`).hidden = name !== current;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${current}`;
  const content = await views[current]();
  if (content) $(`${current}-view`).replaceChildren(...content);
}

$("query-form").onsubmit = (event) => {
  event.preventDefault();
  guarded(tune);
};
$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value);
  $("sign-in").hidden = true;
  guarded(navigate);
};
for (const figure of document.querySelectorAll("figure")) figure.onclick = () => figure.classList.toggle("zoomed");
addEventListener("hashchange", () => guarded(navigate));
guarded(navigate);
