import type { Tool } from '../tool.ts';
import { commandTools } from './commands.ts';
import { eyesTools } from './eyes.ts';
import { heartTools } from './heart.ts';
import { manifestTools } from './manifests.ts';
import { workflowTools } from './workflows.ts';

/** The tools whose arguments or results are not those of one operation. */
export const ADAPTERS: ReadonlyMap<string, Tool> = new Map(
  Object.entries({ ...commandTools, ...workflowTools, ...manifestTools, ...heartTools, ...eyesTools }),
);
