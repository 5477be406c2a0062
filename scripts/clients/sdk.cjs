// The TypeScript SDK's client with one root. Usage: sdk.cjs ENTRY_JSON FOLDER. Prints what the server gave.
const { pathToFileURL } = require("node:url");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
const { ListRootsRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

async function main(entry, folder) {
  const client = new Client({ name: "check", version: "1" }, { capabilities: { roots: {} } });
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(folder).href }] }));
  await client.connect(
    entry.url
      ? new StreamableHTTPClientTransport(new URL(entry.url), { requestInit: { headers: entry.headers } })
      : new StdioClientTransport(entry),
  );
  // Listing first makes the client check each result against the tool's output schema.
  const { tools } = await client.listTools();
  const note = { text: `Written over ${entry.type}` };
  const stored = await client.callTool({ name: "remember", arguments: note });
  const recalled = await client.callTool({ name: "search_memory", arguments: {} });
  const status = await client.readResource({ uri: "memory://status" });
  console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), stored, recalled, status }));
  await client.close();
}

main(JSON.parse(process.argv[2]), process.argv[3]);
