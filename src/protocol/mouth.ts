import * as z from 'zod';
import { checkup } from './body.ts';
import { EXIT, type ExitCode } from './errors.ts';
import { allowedHost } from './muscle.ts';
import { operation } from './operation.ts';
import { recipients, SLACK_MEMBER, slackChannel } from './recipients.ts';
import { pruneOperation } from './upkeep.ts';

export const WEBHOOK_SERVICES = ['github', 'slack'] as const;
/** GitHub sends nothing larger. */
export const WEBHOOK_MEBIBYTES = 25;

const LONGEST_TEXT = 200_000;

const text = z
  .string()
  .max(LONGEST_TEXT, `must have at most ${LONGEST_TEXT} characters`)
  .regex(/\S/, 'must not be empty')
  .describe('The message, in Markdown');

const remark = z.object({
  rule: z.string(),
  action: z.enum(['changed', 'refused']).describe('Whether the message can go out once this is changed'),
  message: z.string(),
});
export type Remark = z.output<typeof remark>;

const messageStatus = z.enum(['queued', 'sent', 'partial', 'failed', 'withdrawn']);

const message = z.object({
  id: z.string(),
  channel: z.enum(['github', 'slack', 'email', 'webhook']),
  to: z.string(),
  status: messageStatus.describe('partial: some of its recipients were refused'),
  at: z.string(),
  attempts: z.int(),
  next_at: z.string().optional().describe('When it will be tried, if it is queued'),
  error: z.object({ code: z.string(), message: z.string(), hint: z.string().optional() }).optional(),
  url: z.string().optional().describe("A GitHub comment's address"),
  ts: z.string().optional().describe("A Slack message's timestamp, which starts a thread"),
  refused: z.array(z.object({ to: z.string(), reason: z.string() })).optional(),
  run: z.string().optional(),
  node: z.string().optional(),
});
export type Message = z.output<typeof message>;

function exitByStatus({ status }: Message): ExitCode {
  return status === 'sent' ? EXIT.done : status === 'queued' ? EXIT.waiting : EXIT.failed;
}

const address = z.url({ protocol: /^https?$/, error: 'must start with http:// or https://' });
const sha = z.string().regex(/^[\da-f]{40}$/, 'must be the full hash of a commit');
const pullRequest = z
  .object({
    html_url: z.string(),
    title: z.string().default(''),
    body: z.string().default(''),
    head: z.object({ sha }),
    base: z.object({ ref: z.string(), repo: z.object({ clone_url: z.url({ protocol: /^https?$/ }) }) }),
  })
  .describe('As an incoming.pr event has it');

export const mouthOperations = {
  'mouth.send': operation({
    description: 'Check a message, and send it to Slack, by email, or to a GitHub issue or pull request',
    effect: 'external',
    repeatable: true,
    keyed: true,
    positional: ['channel', 'to', 'text'],
    input: () =>
      z.strictObject({
        channel: z.enum(['github', 'slack', 'email']).describe('The service'),
        to: z
          .union([z.string().max(20_000), z.array(z.string()), z.object({ html_url: z.string() })])
          .describe("OWNER/REPO#NUMBER, a URL or an event's pull_request; a Slack channel; or addresses"),
        text,
        subject: z
          .string()
          .max(500)
          .regex(/^[^\p{Cc}\u2028\u2029]*$/u, 'must be one line, with no control characters')
          .optional()
          .describe("An email's subject. Default: its first line"),
        thread: z
          .string()
          .regex(/^\d+\.\d+$/, "must be a Slack message's timestamp, such as 1700000000.000100")
          .optional()
          .describe('The Slack message to answer'),
        key: z
          .string()
          .min(1)
          .max(200)
          .optional()
          .describe('On GitHub and Slack, update the message that was sent there with this key'),
      }),
    output: () => message.extend({ findings: z.array(remark).describe('What the check changed') }),
    exitCode: exitByStatus,
  }),
  'mouth.check': operation({
    description: 'Check a message as send would, and give it in the form that is safe to send',
    effect: 'read',
    positional: ['text'],
    input: () => z.strictObject({ text }),
    output: () =>
      z.object({
        ok: z.boolean().describe('Whether send would take it as it is'),
        text: z.string().describe('In Markdown, without what was refused'),
        findings: z.array(remark),
      }),
    exitCode: ({ ok }) => (ok ? EXIT.done : EXIT.failed),
  }),
  'mouth.outbox': operation({
    description: 'List the messages that were sent, are queued or have failed, newest first',
    effect: 'read',
    operatorOnly: true,
    input: () =>
      z.strictObject({
        status: messageStatus.optional().describe('Only messages with this status'),
        url: z.string().optional().describe('Only those that wrote this GitHub comment'),
        limit: z.int().positive().max(1000).default(20).describe('The most to list'),
      }),
    output: () => z.object({ messages: z.array(message), more: z.boolean() }),
  }),
  'mouth.resend': operation({
    description: 'Send a message that has failed again, or an email to those who were refused',
    effect: 'external',
    operatorOnly: true,
    positional: ['id'],
    input: () => z.strictObject({ id: z.string().describe('As the outbox lists it') }),
    output: message,
    exitCode: exitByStatus,
  }),
  'mouth.flush': operation({
    description: 'Send the notices and messages that are due. serve and the mesh do this by themselves',
    effect: 'external',
    operatorOnly: true,
    repeatable: true,
    input: () => z.strictObject({}),
    output: () =>
      z.object({ messages: z.array(message).describe('Those that were queued, as they are now') }),
    exitCode: ({ messages }) => Math.max(EXIT.done, ...new Set(messages.map(exitByStatus))) as ExitCode,
  }),
  'mouth.receive': operation({
    description: 'Verify and store a signed webhook. POST /webhooks/SERVICE does this',
    effect: 'external',
    operatorOnly: true,
    // So a delivery is acknowledged while the bus, or any organ, is away.
    local: true,
    positional: ['service'],
    input: () =>
      z.strictObject({
        service: z.enum(WEBHOOK_SERVICES).describe('Who sent it'),
        headers: z.record(z.string(), z.string()).meta({ description: 'A header', flag: 'header' }),
        body: z.string().describe('Its bytes, in base64'),
      }),
    output: () =>
      z.object({
        status: z.enum(['accepted', 'duplicate', 'ignored']),
        id: z.string().optional().describe('That of its event'),
        reason: z.string().optional().describe('Why it was ignored'),
        challenge: z.string().optional().describe('What Slack wants to hear when it tries the address'),
      }),
  }),
  'mouth.checkout': operation({
    description: "Check out a pull request's head commit into the workspace, leaving no token there",
    effect: 'external',
    repeatable: true,
    keyed: true,
    input: () =>
      z.strictObject({
        pull_request: pullRequest,
        folder: z
          .string()
          .regex(/^\w[\w.-]*$/, 'must be a plain name')
          .default('repo')
          .describe('The folder to make'),
      }),
    output: () =>
      z.object({
        folder: z.string(),
        head: z.string(),
        base: z.string().describe('The commit at which it left its base branch'),
      }),
  }),
  'mouth.related': operation({
    description: 'Find the issues and earlier pull requests that a pull request names or resembles',
    effect: 'external',
    repeatable: true,
    keyed: true,
    input: () => z.strictObject({ pull_request: pullRequest }),
    output: () => z.object({ related: z.array(z.string()).describe('A line for each') }),
  }),
  'mouth.enable': operation({
    description: 'Make a built-in workflow live, and say what to set up in GitHub and Slack',
    effect: 'write',
    operatorOnly: true,
    local: true,
    command: 'enable',
    positional: ['workflow'],
    input: () =>
      z.strictObject({
        workflow: z.enum(['pr_review']).describe('The workflow'),
        url: address
          .optional()
          .describe("This server's public address. Without one, Slack is reached through Socket Mode"),
        channel: slackChannel.optional().describe('The Slack channel for approvals and notices'),
        approvers: z
          .array(z.string().regex(SLACK_MEMBER, 'must be a Slack member id, such as U0123ABCD'))
          .optional()
          .meta({ description: 'The Slack member id of one who may approve', flag: 'approver' }),
        model: z.string().optional().describe('The [models.*] entry to ask (default: default)'),
        test: z.string().optional().describe("The test command (default: found from the project's files)"),
        install: z
          .string()
          .optional()
          .describe('The command that installs dependencies (default: found too)'),
        registries: z
          .array(allowedHost)
          .optional()
          .meta({ description: 'A host that installing may reach, in place of the usual', flag: 'registry' }),
        force: z.boolean().optional().describe('Replace the live file, if it says something else'),
      }),
    output: () =>
      z.object({
        file: z.string().describe('The live workflow'),
        config: z.object({
          file: z.string(),
          added: z.boolean().describe('Whether a [mouth] section was added'),
          missing: z.array(z.string()).describe('The lines that it still needs'),
        }),
        variables: z.array(z.string()).describe('The secrets that it reads from the environment'),
        github: z.object({ webhook_url: z.string(), is_public: z.boolean() }),
        slack: z.object({ socket_mode: z.boolean(), manifest: z.string() }),
      }),
  }),
  'mouth.status': operation({
    description: 'Try each service that is configured, and look for messages that have failed',
    effect: 'read',
    operatorOnly: true,
    input: () => z.strictObject({}),
    output: () => z.object({ checks: z.array(checkup) }),
    exitCode: ({ checks }) => (checks.some(({ status }) => status === 'failed') ? EXIT.failed : EXIT.done),
  }),
  'mouth.prune': pruneOperation('the content of old messages'),
};

const setting = z.string().optional();

/** Keys under `[mouth]` in config.toml. */
export const mouthSettings = {
  github_token: setting,
  github_webhook_secret: setting,
  github_api_url: address.optional(),
  slack_token: setting,
  slack: z
    .strictObject({
      signing_secret: setting,
      app_token: setting,
      approval_channel: setting,
      approvers: z.array(z.string()).optional(),
      api_url: address.optional(),
    })
    .prefault({}),
  email: z
    .strictObject({
      host: z.string().min(1),
      port: z.int().min(1).max(65_535).default(587),
      user: setting,
      password: setting,
      from: z.string().regex(/^[^\p{Cc}]+@[^\p{Cc}]+$/u, 'must be an address'),
    })
    .optional(),
  notifications: recipients.extend({ default_webhook: setting }).prefault({}),
};
