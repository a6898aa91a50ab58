import * as z from 'zod';
import { EXIT } from './errors.ts';
import { mapValues } from './json.ts';
import { operation } from './operation.ts';

/** Each key is an input field. With hyphens, it is the editor's flag and the name of its hook. */
export const EDITOR_TITLES = {
  cursor: 'Cursor',
  claude_code: 'Claude Code',
  claude_desktop: 'Claude Desktop',
  codex: 'Codex',
  gemini: 'Gemini CLI',
  opencode: 'OpenCode',
  vscode: 'VS Code',
  antigravity: 'Antigravity',
} as const;

export type EditorName = keyof typeof EDITOR_TITLES;
export const EDITOR_NAMES = Object.keys(EDITOR_TITLES) as EditorName[];

export function flagOf(editor: EditorName): string {
  return editor.replace('_', '-');
}

const toggle = (description: string) => z.boolean().default(false).describe(description);

const choice = {
  global: toggle('For this user, in every project. It is the default'),
  project: z.string().optional().describe('For the project in this folder only'),
  ...(mapValues(EDITOR_TITLES, toggle) as Record<EditorName, ReturnType<typeof toggle>>),
  dry_run: toggle('Show the changes, and write nothing'),
};

const report = z.lazy(() => {
  const editor = z.enum(EDITOR_NAMES);
  const edit = z.object({
    action: z.enum(['add', 'change', 'remove']),
    at: z.string().describe('The keys that lead to our entry. Empty for a file that is all ours'),
    value: z.unknown().optional(),
  });
  const file = z.object({
    path: z.string(),
    status: z.enum(['created', 'changed', 'removed', 'unchanged', 'failed']),
    edits: z.array(edit),
    error: z.object({ code: z.string(), message: z.string(), hint: z.string().optional() }).optional(),
  });
  return z.object({
    dry_run: z.boolean(),
    editors: z.array(
      z.object({
        editor,
        files: z.array(file),
        gate: z.boolean().describe('Its hooks hold a turn until it is routed'),
        todo: z.array(z.string()).describe('What is left for you to do'),
      }),
    ),
    skipped: z.array(z.object({ editor, reason: z.string() })),
    projects: z
      .array(z.string())
      .optional()
      .describe('After an uninstall for the user: the projects that still have entries of their own'),
  });
});

export type InstallReport = z.output<typeof report>;
export type FileReport = InstallReport['editors'][number]['files'][number];
export type Edit = FileReport['edits'][number];

const shared = {
  effect: 'external',
  operatorOnly: true,
  local: true,
  output: report,
  exitCode: ({ editors }: InstallReport) =>
    editors.some(({ files }) => files.some(({ error }) => error)) ? EXIT.failed : EXIT.done,
} as const;

export const installOperations = {
  'brain.install': operation({
    ...shared,
    description: 'Add the MCP server and the hooks to the editors named, or to all that are found',
    input: () =>
      z.strictObject({
        ...choice,
        gate: z.boolean().default(true).describe('Block the shell and file changes until the turn is routed'),
      }),
  }),
  'brain.uninstall': operation({
    ...shared,
    description: 'Take the MCP server and the hooks out of the editors named, or out of all',
    input: () => z.strictObject(choice),
  }),
};
