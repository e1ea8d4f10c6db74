// What the agent was asked, said and called, with each call's findings beside it.

function callRow(call) {
  const step = steps.find((each) => each.id === call.step) ?? {};
  const findings = report.findings.filter((each) => each.step === call.step);
  const summary = [
    el("b.keep", call.tool), el("span.mono.fill", shortText(call.command)),
    call.status !== "ok" && tag(call.status.replace("_", " "), "info"),
    findings.map((finding) => tag(finding.rule, toneOf(finding.verdict))),
  ];
  const said = call.said && el("div.speech", block("The agent said", call.said));
  return el("div", said, fold(summary, () => [
    pairs([
      ["Step", button("link", String(call.step), () => goTo.step(call.step))],
      ["Did", button("link", "its events", () => goTo.eventsOf({ step: call.step }))],
      ...findings.map((finding) =>
        ["Finding", button("link", finding.title, () => goTo.finding(finding))]),
    ]),
    block("Call", call.command),
    step.result && block("Result, as reported from inside the jail", step.result),
  ]));
}

function conversationSection() {
  const { name, model, requests, tokens, prompt, calls, answer } = report.agent;
  return [
    el("div.card.speech", block("Prompt", prompt)),
    calls.length > 0 ? new PagedList(calls, callRow, 30).node : nothing("It called no tool."),
    answer && el("div.card.speech", block("The agent's answer", answer)),
    remark(`${name}, ${model || "no model"}: ${counted(requests, "request")}, `,
      counted(tokens, "token"), "."),
  ];
}
