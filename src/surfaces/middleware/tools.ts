import type { SdkCall, SdkMessage, SdkResult } from '../../platform/models/sdk.ts';
import { count } from '../../protocol/count.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { Profile } from '../../protocol/homeostasis.ts';
import { isObject, parseJson } from '../../protocol/json.ts';
import type { GovernOptions } from './options.ts';

/**
 * Middleware cannot answer a tool call, and to drop one would end the agent's loop without a word. So a call
 * that may not run is readdressed to this tool, which does not exist. The SDK answers with an error and goes on.
 */
export const WITHHELD = 'autonomic_withheld';

type ToolCall = Extract<SdkResult['content'][number], { type: 'tool-call' }>;

/** What the profile leaves of the tools, for one reply. */
export class ToolGate {
  readonly #profile: Profile | undefined;
  readonly #options: GovernOptions;
  #allowedCalls = 0;
  readonly #begun = new Map<string, { toolName: string; objection?: string }>();

  constructor(profile: Profile | undefined, options: GovernOptions) {
    this.#profile = profile;
    this.#options = options;
  }

  #objectionTo(tool: string): string | undefined {
    if (!this.#profile) return undefined;
    const { operational, economic } = this.#profile;
    const { readOnlyTools, expensiveTools } = this.#options;
    if (!operational.allow_side_effects && !readOnlyTools?.includes(tool))
      return 'Only tools that change nothing may be used for now.';
    if (!economic.allow_expensive_tools && expensiveTools?.includes(tool))
      return 'Expensive tools may not be used for now.';
    const most = operational.max_tool_calls_per_tick;
    return this.#allowedCalls < most
      ? undefined
      : `A reply may have at most ${count(most, 'tool call')} for now.`;
  }

  /** The SDK throws away a reply that lacks a tool call which it demanded, so such a reply is not paid for. */
  #insistOn(tool: string): void {
    const objection = this.#objectionTo(tool);
    if (!objection) return;
    const reasons = [objection, ...(this.#profile?.rationale ?? [])].join(' ');
    throw new AutonomicError('tool_withheld', `toolChoice needs ${tool}, which is withheld. ${reasons}`, {
      hint: 'If the tool changes nothing, name it in readOnlyTools. Otherwise try again later.',
    });
  }

  /** The call with only the tools that may be used, and the names of the others. */
  offer(call: SdkCall): { call: SdkCall; withheld: string[] } {
    const { tools = [], toolChoice, prompt } = call;
    const withheld = tools.map(({ name }) => name).filter((name) => this.#objectionTo(name));
    if (withheld.length === 0) return { call, withheld };
    const left = tools.filter(({ name }) => !withheld.includes(name));
    if (toolChoice?.type === 'tool') this.#insistOn(toolChoice.toolName);
    if (left.length > 0) return { call: { ...call, tools: left }, withheld };
    if (toolChoice?.type === 'required') this.#insistOn(withheld[0] as string);
    // Some providers refuse a history with tool calls unless the request defines tools.
    const none = prompt.some(({ role }) => role === 'tool')
      ? { toolChoice: { type: 'none' } as const }
      : { tools: undefined, toolChoice: undefined };
    return { call: { ...call, ...none }, withheld };
  }

  #rule(tool: string): string | undefined {
    const objection = this.#objectionTo(tool);
    if (!objection) this.#allowedCalls++;
    return objection;
  }

  /** Rules on a call that has begun to stream. What the provider runs itself is past holding. */
  begin({
    id,
    toolName,
    providerExecuted,
  }: Pick<ToolCall, 'toolName' | 'providerExecuted'> & { id: string }): void {
    if (!providerExecuted) this.#begun.set(id, { toolName, objection: this.#rule(toolName) });
  }

  isWithheld(id: string): boolean {
    return this.#begun.get(id)?.objection !== undefined;
  }

  screen(call: ToolCall): ToolCall {
    if (call.providerExecuted) return call;
    const begun = this.#begun.get(call.toolCallId);
    this.#begun.delete(call.toolCallId);
    const reason = begun?.toolName === call.toolName ? begun.objection : this.#rule(call.toolName);
    if (!reason) return call;
    const input = JSON.stringify({ tool: call.toolName, input: parseJson(call.input) ?? {}, reason });
    return { ...call, toolName: WITHHELD, input };
  }
}

/** Shows the model each withheld call as it made it, answered with the reason. */
export function restoreWithheld(prompt: readonly SdkMessage[]): SdkMessage[] {
  const withheld = new Map<string, { toolName: string; reason: string }>();
  return prompt.map((message) => {
    if (message.role === 'system' || message.role === 'user') return message;
    const content = message.content.map((part) => {
      if (!('toolName' in part) || part.toolName !== WITHHELD) return part;
      if (part.type === 'tool-call') {
        if (!isObject(part.input) || typeof part.input.tool !== 'string') return part;
        const { tool: toolName, input, reason } = part.input;
        withheld.set(part.toolCallId, { toolName, reason: `This call was not run. ${reason}` });
        return { ...part, toolName, input: isObject(input) ? input : {} };
      }
      const call = withheld.get(part.toolCallId);
      return call
        ? { ...part, toolName: call.toolName, output: { type: 'error-text', value: call.reason } }
        : part;
    });
    return { ...message, content } as SdkMessage;
  });
}
