// A support agent on the Vercel AI SDK. Register `search` and `refund`, set CHECKREIN_KEY, and call it with any model.
import { generateText, stepCountIs, tool } from 'ai';
import { Checkrein, contextOf, Refusal } from 'checkrein/client';
import { z } from 'zod';

const tools = {
  search: tool({
    description: "Finds a customer's orders.",
    inputSchema: z.object({ customer: z.string() }),
    execute: async ({ customer }, options) => {
      contextOf(options)?.spend({ costUsd: 0.002 });
      return [{ order: 'A-1', customer, amount: 40 }];
    },
  }),
  refund: tool({
    description: 'Refunds an order.',
    inputSchema: z.object({ order: z.string(), amount: z.number() }),
    // A real tool hands options.abortSignal to whatever it waits for.
    execute: async ({ order, amount }, options) => ({ order, amount, note: contextOf(options)?.approval?.comment }),
  }),
};

const rein = new Checkrein({
  onHeld: ({ tool, approvalId }) => console.log(`${tool} waits for: checkrein approve ${approvalId}`),
});

// The model reads each refusal and can try something else, but after a pause there is nothing left to try.
const paused = ({ steps }) =>
  steps.at(-1).content.some(({ error }) => error instanceof Refusal && error.outcome === 'PAUSED');

export function support(model, prompt) {
  return generateText({ model, prompt, tools: rein.session().guardTools(tools), stopWhen: [stepCountIs(10), paused] });
}
