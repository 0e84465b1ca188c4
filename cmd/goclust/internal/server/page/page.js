// Everything that a model, a user or a host supplies enters the page as a text node.

const $ = (id) => document.getElementById(id);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

async function call(path, options = {}) {
  const headers = { "Content-Type": "application/json" };
  if ($("key").value) headers.Authorization = `Bearer ${$("key").value}`;
  const response = await fetch(path, { ...options, headers });
  if (response.status === 401) $("key-label").hidden = false;
  if (!response.ok) {
    const body = await response.json().catch(() => null);
    throw new Error(response.status === 401 ? "enter the API key" : body?.error?.message ?? `status ${response.status}`);
  }
  return response;
}

// The ranks

let latest = null;

const size = (bytes) => (bytes < 2 ** 30 ? `${(bytes / 2 ** 20).toFixed(0)} MiB` : `${(bytes / 2 ** 30).toFixed(1)} GiB`);

// shares returns, for each rank, the parts of the time between two views that it computed and waited.
function shares(before, view) {
  const seconds = view.uptime_seconds - before.uptime_seconds;
  return view.ranks.map((rank) => {
    const was = before.ranks.find((other) => other.rank === rank.rank) ?? rank;
    const part = (name) => (seconds > 0 ? Math.min(1, Math.max(0, rank[name] - was[name]) / seconds) : 0);
    return { rank: rank.rank, compute: part("compute_seconds"), wait: part("wait_seconds") };
  });
}

function holding({ first_layer: first, layers, heads, experts }) {
  if (layers === 0) return "idle";
  return `layers ${first}-${first + layers - 1}, heads: ${heads}${experts > 0 ? `, experts: ${experts}` : ""}`;
}

const cells = (...texts) => texts.map((text) => element("td", text));

function stateCell(host) {
  const bad = ["silent", "lost"].includes(host?.state);
  return Object.assign(element("td", host?.state ?? ""), { title: host?.why ?? "", className: bad ? "error" : "" });
}

function row(rank, own, host, slowest) {
  const percent = (part) => `${Math.round(100 * part)}%`;
  const bar = Object.assign(element("progress"), { value: own.compute });
  let waits = `${slowest === null ? "the others" : `rank ${slowest}`}, ${percent(own.wait)}`;
  if (slowest === rank.rank) waits = "nobody: it is slowest";
  else if (own.wait < 0.005) waits = "nobody";
  const share = cells(holding(rank), size(rank.weight_bytes), size(rank.resident_bytes), rank.link);
  return element("tr", ...cells(rank.rank, rank.host), stateCell(host), ...share, element("td", bar, percent(own.compute)), ...cells(waits));
}

// A host that holds no share keeps a row, which says why.
function bareRow(host) {
  const why = Object.assign(element("td", host.why), { colSpan: 6, className: "why" });
  return element("tr", ...cells(host.ranks.join(", "), host.host), stateCell(host), why);
}

function showHosts(view, all) {
  const rows = view.hosts.flatMap((host) => {
    const own = (view.ranks ?? []).map((rank, i) => [rank, all[i]]).filter(([rank]) => host.ranks.includes(rank.rank));
    return own.length > 0 ? own.map(([rank, share]) => row(rank, share, host, view.slowest)) : [bareRow(host)];
  });
  $("ranks").replaceChildren(...rows);
}

function showState(text, bad) {
  $("state").textContent = text;
  $("state").classList.toggle("bad", bad);
}

function showLoad(before, view) {
  const seconds = view.uptime_seconds - before.uptime_seconds;
  $("rate").textContent = (seconds > 0 ? (view.generated_tokens - before.generated_tokens) / seconds : 0).toFixed(1);
  $("running").textContent = view.answers_running;
  $("waiting").textContent = view.answers_waiting;
  $("cached").textContent = view.kv_cache_tokens.open + view.kv_cache_tokens.kept;
  $("split").textContent = view.ranks.length > 1 ? `Split by ${view.split}` : "";
  showHosts(view, shares(before, view));
}

async function listModels() {
  const { data } = await (await call("v1/models", { signal: AbortSignal.timeout(30000) })).json();
  // An encoder can be watched, but cannot chat, so it comes last.
  const encodes = ({ kind }) => Boolean(kind) && kind !== "generation";
  data.sort((a, b) => encodes(a) - encodes(b));
  $("models").replaceChildren(...data.map(({ id }) => new Option(id, id)));
  $("models").hidden = data.length < 2;
  $("model").hidden = data.length > 1;
}

async function watch() {
  try {
    if (!$("models").length) await listModels();
    const path = `cluster?model=${encodeURIComponent($("models").value)}`;
    const view = await (await call(path, { signal: AbortSignal.timeout(5000) })).json();
    if (view.status === "not_loaded") showState("loads on first use", false);
    else if (view.status === "model_loading") showState("loading", false);
    else showState(view.error ?? view.status, view.status !== "ok");
    $("model").textContent = view.model;
    // Of several keys, only the first is shown the load.
    $("cluster").hidden = !view.hosts;
    if (view.ranks) showLoad(latest?.ranks && latest.model === view.model ? latest : view, view);
    else if (view.hosts) showHosts(view, []);
    latest = view;
  } catch (error) {
    showState(error.message, true);
  }
  setTimeout(watch, 1000);
}

// The chat

let messages = [];
let answering = null; // the AbortController of the answer under way

function say(className, text) {
  const paragraph = Object.assign(element("p", text), { className });
  $("log").append(paragraph);
  paragraph.scrollIntoView({ block: "end" });
  return paragraph;
}

async function* deltas(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read();
    if (done) throw new Error("the connection ended before the answer did");
    const events = (rest + value).split("\n\n");
    rest = events.pop();
    for (const event of events.filter((event) => event.startsWith("data: "))) {
      if (event === "data: [DONE]") return;
      const { error, choices } = JSON.parse(event.slice("data: ".length));
      if (error) throw new Error(error.message);
      yield choices[0].delta ?? { content: choices[0].text };
    }
  }
}

async function ask(content) {
  const conversation = messages;
  const question = { role: "user", content };
  // A model with no chat template continues the text.
  const [path, body] = latest?.has_chat_template === false
    ? ["v1/completions", { prompt: content, max_tokens: 256 }]
    : ["v1/chat/completions", { messages: [...conversation, question] }];
  say("user", content);
  const reasoning = say("reasoning", "");
  const answer = say("assistant", "");
  answering = new AbortController();
  $("send").textContent = "Stop";
  try {
    const request = { ...body, model: $("models").value, stream: true, temperature: 0.8, top_k: 40, top_p: 0.95, min_p: 0.05 };
    for await (const delta of deltas(await call(path, { method: "POST", body: JSON.stringify(request), signal: answering.signal }))) {
      const log = $("log");
      const following = log.scrollHeight - log.scrollTop - log.clientHeight < 48;
      if (delta.reasoning_content) reasoning.append(delta.reasoning_content);
      if (delta.content) answer.append(delta.content);
      if (following) log.scrollTop = log.scrollHeight;
    }
  } catch (error) {
    if (error.name !== "AbortError") {
      say("error", error.message);
      if (!answer.textContent) $("input").value ||= content;
    }
  }
  if (answer.textContent) conversation.push(question, { role: "assistant", content: answer.textContent });
  else answer.remove();
  if (!reasoning.textContent) reasoning.remove();
  answering = null;
  $("send").textContent = "Send";
}

$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  const content = $("input").value;
  if (answering) {
    answering.abort();
  } else if (content.trim()) {
    $("input").value = "";
    ask(content);
  }
});

$("input").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!answering) $("form").requestSubmit();
});

$("clear").addEventListener("click", () => {
  answering?.abort();
  messages = [];
  $("log").replaceChildren();
});

watch();
