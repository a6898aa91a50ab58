import * as z from 'zod';
import { EXIT } from './errors.ts';
import { operation } from './operation.ts';

export const verdict = z.enum(['allow', 'ask', 'deny']);
export type Verdict = z.output<typeof verdict>;

export const finding = z.object({
  rule: z.string(),
  verdict: verdict.exclude(['allow']),
  message: z.string(),
  hint: z.string(),
  span: z.object({ start: z.int(), end: z.int() }).describe('Offsets into the command; `end` is exclusive'),
  text: z.string().describe('The offending part of the command'),
});
export type Finding = z.output<typeof finding>;

export const pastRuns = z.int().positive().default(1000).describe('How many of the latest runs to read');
export const unreadRuns = z.array(z.object({ run: z.string(), reason: z.string() }));

const change = z.object({
  command: z.string(),
  cwd: z.string(),
  was: verdict,
  verdict,
  findings: z.array(finding),
  seen: z.array(z.object({ run: z.string(), node: z.string() })).describe('Once for each run, newest first'),
});
export type Change = z.output<typeof change>;

const blockedCommand = z.lazy(() =>
  z.object({
    at: z.string(),
    command: z.string(),
    cwd: z.string().optional(),
    verdict: finding.shape.verdict,
    by: z.string().describe('The editor, workflow or user whose command it was'),
    run: z.string().optional(),
    findings: z.array(finding.pick({ rule: true, message: true })),
  }),
);
export type BlockedCommand = z.output<typeof blockedCommand>;

export const immuneOperations = {
  'immune.blocked': operation({
    description:
      "List the commands that the guard denied or asked about, in muscle and in the editors' hooks",
    effect: 'read',
    operatorOnly: true,
    input: () =>
      z.strictObject({ limit: z.int().positive().max(1000).default(50).describe('The most to list') }),
    output: () => z.object({ commands: z.array(blockedCommand).describe('Newest first'), more: z.boolean() }),
  }),
  'immune.check': operation({
    description: 'Judge a shell command without running it',
    effect: 'read',
    tool: 'mouth_validate_ast',
    positional: ['command'],
    input: () =>
      z.strictObject({
        command: z.string().describe('The shell command'),
        cwd: z.string().optional().describe('The folder it would run in (default: this one)'),
        workspace: z.string().optional().describe('The folder it may change (default: cwd)'),
        env: z.record(z.string(), z.string()).optional().describe('Variables it would be given'),
        sealed: z.boolean().optional().describe('It would inherit no secrets, as in the sandbox'),
      }),
    output: () => z.object({ verdict, findings: z.array(finding) }),
    exitCode: (result) => (result.verdict === 'allow' ? EXIT.done : EXIT.failed),
  }),
  'immune.backtest': operation({
    description: 'Show which commands of past runs a changed policy would have judged otherwise',
    effect: 'read',
    operatorOnly: true,
    positional: ['policy'],
    input: () =>
      z.strictObject({
        policy: z.string().optional().describe('A TOML file whose rules stand in for those of config.toml'),
        limit: pastRuns,
      }),
    output: () =>
      z.object({
        runs: z.int(),
        commands: z.int().describe('How many different commands they held'),
        changes: z.array(change),
        more: z.boolean().describe('There are older runs'),
        unread: unreadRuns,
      }),
    exitCode: ({ changes, unread }) =>
      changes.length > 0 ? EXIT.failed : unread.length > 0 ? EXIT.unknown : EXIT.done,
  }),
};

/** Keys under `[immune]` in config.toml. The guard checks its rules itself, as a hook has no time for zod. */
export const policySettings = { rules: z.unknown().optional() };
