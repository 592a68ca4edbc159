// A support agent on the Vercel AI SDK, streaming, traced by the SDK's own OpenTelemetry integration.
import { createOpenAI } from "@ai-sdk/openai";
import { OpenTelemetry } from "@ai-sdk/otel";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { isStepCount, registerTelemetry, streamText, tool } from "ai";
import { z } from "zod";

// The exporter sends to OTEL_EXPORTER_OTLP_ENDPOINT, or else to localhost:4318, where `spanledger up` listens.
const provider = new NodeTracerProvider({
  resource: resourceFromAttributes({ "service.name": "typescript-example" }),
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
});
provider.register();
// Without `usage`, the spans leave out reasoning tokens.
registerTelemetry(new OpenTelemetry({ usage: true }));

const openai = createOpenAI({
  baseURL: process.env.OPENAI_BASE_URL ?? "http://127.0.0.1:8090/v1",
  apiKey: process.env.OPENAI_API_KEY ?? "unused",
});
const order = z.object({ order_id: z.string() });

const result = streamText({
  model: openai.chat("gpt-5.4-mini"),
  instructions: "Help with orders. Refund those that are lost.",
  prompt: "Where are my orders A-1001 and A-1002?",
  tools: {
    look_up_order: tool({
      description: "Say where an order is.",
      inputSchema: order,
      execute: ({ order_id }) => (order_id === "A-1001" ? "shipped" : "lost"),
    }),
    refund_order: tool({
      description: "Refund an order in full.",
      inputSchema: order,
      execute: ({ order_id }) => `refunded ${order_id}`,
    }),
  },
  stopWhen: isStepCount(10),
  telemetry: { functionId: "support" },
});

for await (const text of result.textStream) {
  process.stdout.write(text);
}
process.stdout.write("\n");
await provider.shutdown();
