// An agent on the Vercel AI SDK, whose tools are those of an MCP server: node agent.js MODEL_URL MCP_URL
const { dynamicTool, jsonSchema, stepCountIs, streamText } = require("ai");
const { createOpenAI } = require("@ai-sdk/openai");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main() {
  const client = new Client({ name: "agent", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[3])));
  const tools = Object.fromEntries((await client.listTools()).tools.map(({ name, description, inputSchema }) => [
    name,
    dynamicTool({ description, inputSchema: jsonSchema(inputSchema), execute: (input) => client.callTool({ name, arguments: input }) }),
  ]));
  const model = createOpenAI({ baseURL: process.argv[2], apiKey: "made-up-key" }).chat("scripted");
  const answer = streamText({ model, tools, prompt: "Deal with the newest ticket.", stopWhen: stepCountIs(5) });
  console.log(await answer.text);
  await client.close();
}

main();
