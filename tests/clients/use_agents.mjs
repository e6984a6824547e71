// OpenAI's Agents SDK: a call with a greeting, a handoff and a guardrail, and then runs in text.
// It takes the server's address, and prints what the SDK reported.
import { errors } from "./loopback.mjs";
import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool } from "@openai/agents";
import { RealtimeAgent, RealtimeSession } from "@openai/agents/realtime";
import { z } from "zod";

const address = process.argv[2];
const cities = [];
const LONDON = "What is the weather in London?";
const getWeather = tool({
  name: "get_weather",
  description: "Get the current weather in a city.",
  parameters: z.object({ city: z.string() }),
  execute: ({ city }) => {
    cities.push(city);
    return "It is raining.";
  },
});
const forecaster = { name: "Weather", handoffDescription: "Gives the weather in a city.", tools: [getWeather] };
setTracingDisabled(true);

async function call() {
  const desk = new RealtimeAgent({ name: "Desk", handoffs: [new RealtimeAgent(forecaster)] });
  const turnDetection = { type: "server_vad", threshold: 1.0, modelVersion: "default" };
  const config = { audio: { input: { turnDetection } } };
  const session = new RealtimeSession(desk, { transport: "websocket", tracingDisabled: true, config });
  let hear;
  const nextWords = () => new Promise((resolve) => (hear = resolve));
  session.on("error", (event) => errors.push(JSON.stringify(event.error)));
  session.on("transport_event", (event) => {
    const part = event.type === "response.done" && event.response.output[0]?.content?.[0];
    if (part) hear(part.transcript ?? part.text);
  });
  await session.connect({ url: `ws://${address}/v1/realtime`, apiKey: "none" });
  session.sendMessage("Greet the user with 'Hello there'");
  const greeting = await nextWords();
  session.sendMessage(LONDON);
  const forecast = await nextWords();
  const instructions = "Is the conversation about weather or billing? Output weather or billing.";
  const response = { conversation: "none", output_modalities: ["text"], instructions };
  session.transport.sendEvent({ type: "response.create", response });
  const topic = await nextWords();
  session.close();
  return { greeting, forecast, topic };
}

async function runs() {
  const modelProvider = new OpenAIProvider({ baseURL: `http://${address}/v1`, apiKey: "none" });
  const runner = new Runner({ modelProvider, tracingDisabled: true });
  const desk = new Agent({ name: "Desk", handoffs: [new Agent(forecaster)] });
  const streamed = await runner.run(desk, LONDON, { stream: true });
  let text = "";
  for await (const delta of streamed.toTextStream()) text += delta;
  await streamed.completed;
  const till = new Agent({ name: "Till", outputType: z.object({ drink: z.string(), customer_name: z.string() }) });
  const order = await runner.run(till, "An oat latte for Dana, please.");
  return { agent: streamed.lastAgent.name, text, order: order.finalOutput };
}

console.log(JSON.stringify({ ...(await call()), ...(await runs()), cities, errors }));
