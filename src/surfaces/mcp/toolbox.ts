import { type OperationName, operations, organOf } from '../../protocol/catalog.ts';
import { isOpenTo, type Operation } from '../../protocol/operation.ts';
import { ADAPTERS } from './adapters/index.ts';
import { briefly, type Tool } from './tool.ts';

/** `brain` and `organs` list the tools that operations name. `all` adds whatever else an agent may call. */
export type Offer = 'brain' | 'organs' | 'all';

function asTool(name: OperationName, { description, input, effect }: Operation): Tool {
  return {
    description,
    input,
    effect,
    run: async (given, context) => briefly(name, await context.call(name, given as never, context), context),
  };
}

/** The tools that can be called, by name. An adapter takes the place of the operation whose `tool` names it. */
export function toolbox(offer: Offer): Map<string, Tool> {
  const tools = new Map<string, Tool>();
  for (const [name, operation] of operations) {
    if (!isOpenTo({ kind: 'agent' }, operation) || (offer === 'brain' && organOf(name) !== 'brain')) continue;
    if (operation.tool === undefined && offer !== 'all') continue;
    const toolName = operation.tool ?? name.replace('.', '_');
    const tool = ADAPTERS.get(toolName) ?? asTool(name as OperationName, operation);
    tools.set(toolName, { ...tool, isListed: true });
  }
  for (const [name, tool] of offer === 'brain' ? [] : ADAPTERS)
    if (!tools.has(name)) tools.set(name, { ...tool, isListed: tool.isListed || offer === 'all' });
  return tools;
}
