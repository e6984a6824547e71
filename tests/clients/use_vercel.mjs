// Vercel's AI SDK: a streamed tool loop, then structured output later in the same conversation.
// It takes the server's address, and prints what the SDK reported.
import { errors } from "./loopback.mjs";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, Output, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const model = createOpenAI({ baseURL: `http://${process.argv[2]}/v1`, apiKey: "none" })("auto");
const cities = [];
const get_weather = tool({
  description: "Get the current weather in a city.",
  inputSchema: z.object({ city: z.string() }),
  execute: ({ city }) => {
    cities.push(city);
    return "It is raining.";
  },
});

const messages = [{ role: "user", content: "What is the weather in London?" }];
const onError = ({ error }) => errors.push(String(error));
const streamed = streamText({ model, messages, tools: { get_weather }, stopWhen: stepCountIs(3), onError });
let text = "";
for await (const delta of streamed.textStream) text += delta;

// The SDK sends its earlier reply back as an id alone.
messages.push(...(await streamed.response).messages, { role: "user", content: "An oat latte for Dana, please." });
const schema = z.object({ drink: z.string(), customer_name: z.string() });
const { output } = await generateText({ model, messages, output: Output.object({ schema }) });
console.log(JSON.stringify({ text, order: output, cities, errors }));
