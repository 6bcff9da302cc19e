// One attempt at a test: its exceptions with their source and locals, and its output.

const RELATIONS = { cause: "Caused by", also: "Also failed", thread: "Another thread" };
const FRAMES_OPEN = 3;

function attemptView(attempt) {
  const { status, exception, related = [], moreRelated, stdout, stderr, brief } = attempt;
  const isSkip = !attempt.fingerprint && (status === "todo" || status === "omit");
  return [
    exception && exceptionView(exception, isSkip ? "Skipped" : "", isSkip),
    related.map(({ relation, exception }) => exceptionView(exception, RELATIONS[relation])),
    moreRelated && el("p.aside", `And ${count(moreRelated, "more exception")}.`),
    outputView("Standard output", stdout),
    outputView("Standard error", stderr),
    brief && leftOut("This is shortened"),
  ];
}

function leftOut(what) {
  return el(
    "p.aside.left-out",
    `${what}, to keep the page small. `,
    el("code", "qa export"),
    " and ",
    el("code", "--save-tapj"),
    " have it in full.",
  );
}

function exceptionView({ class: name, message, frames = [], backtrace, moreFrames }, relation, isSkip) {
  const piece = (part) => (Array.isArray(part) ? el("span", { class: part[1] }, part[0]) : part);
  const line = (parts) => {
    const isChange = Array.isArray(parts[0]) && /^[-+]/.test(parts[0][0]);
    return el("span", { class: `line ${isChange ? `${parts[0][1]}-line` : ""}` }, parts.map(piece), "\n");
  };
  return el(
    `section.card.exception.${isSkip ? "skipped" : "failed"}`,
    el("h3", relation && el("span.relation", relation), !isSkip && el("code.class", name || "Failure")),
    message && el("pre.message", message.map(line)),
    framesView(frames, relation ? 1 : FRAMES_OPEN),
    backtrace && el("pre.backtrace", backtrace.join("\n")),
    moreFrames && el("p.aside", `And ${count(moreFrames, "more frame")}.`),
  );
}

/**
 * The frames of a backtrace. The project's first few are open. Libraries' frames fold into a line, and so
 * does recursion.
 */
function framesView(frames, mostOpen) {
  const hasOwnCode = frames.some((frame) => !frame.library);
  const seen = new Set();
  const groups = [];
  for (const frame of frames) {
    const place = `${frame.file}:${frame.line} ${frame.method}`;
    const fold = frame.library && hasOwnCode ? "library frame" : seen.has(place) && "repeated frame";
    seen.add(place);
    if (fold && groups.at(-1)?.fold === fold) groups.at(-1).frames.push(frame);
    else groups.push({ fold, frames: [frame] });
  }
  let [opened, lastLocals] = [0, null];
  return groups.map(({ fold, frames }) => {
    if (fold)
      return el(
        "details.frame.folded",
        el("summary", count(frames.length, fold)),
        frames.map((frame) => frameView(frame, false)),
      );
    // A block or a rescue shares the locals of the frame around it.
    const locals = JSON.stringify(frames[0].locals);
    const hasNewLocals = !locals || locals !== lastLocals;
    lastLocals = locals;
    return frameView(frames[0], hasNewLocals && opened++ < mostOpen);
  });
}

function frameView({ file, line, method, source, locals, moreLocals }, isOpen) {
  const heading = [el("span.place", file, line && `:${line}`), method && el("span.method", ` in ${method}`)];
  if (!source && !locals) return el(".frame.plain", heading);
  const sourceLine = ([at, text]) =>
    el(at === line ? "span.line.here" : "span.line", el("span.number", `${at}`), text, "\n");
  return el(
    "details.frame",
    { open: isOpen },
    el("summary", heading),
    source && el("pre.source", el("code", source.map(sourceLine))),
    locals &&
      el(
        "dl.locals",
        { "aria-label": "Locals" },
        locals.map(([name, value]) => [el("dt", name), el("dd", value)]),
      ),
    locals && moreLocals && el("p.aside", `And ${count(moreLocals, "more local")}.`),
  );
}

function outputView(name, text) {
  return text && el("details.card.output", { open: true }, el("summary", name), el("pre", text));
}
