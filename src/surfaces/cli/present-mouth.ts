import type { Output } from '../../protocol/catalog.ts';
import type { Message, Remark } from '../../protocol/mouth.ts';
import {
  type Colour,
  clip,
  indent,
  inert,
  type Presenters,
  paint,
  paragraphs,
  table,
  titled,
} from './text.ts';

const COLOURS: Record<Message['status'], Colour> = {
  sent: 'green',
  queued: 'yellow',
  partial: 'yellow',
  failed: 'red',
  withdrawn: 'dim',
};

function detailOf({ refused, error, url, ts }: Message): string {
  return (
    refused?.map(({ to, reason }) => `${to} was refused: ${reason}`).join('; ') ??
    error?.message ??
    url ??
    (ts && `ts ${ts}`) ??
    ''
  );
}

function presentMessage(message: Message): string {
  const { id, status, to, next_at } = message;
  const headline = {
    sent: 'Sent',
    partial: 'Sent in part',
    queued: 'Queued',
    failed: 'Failed',
    withdrawn: 'Withdrawn',
  };
  const next = {
    queued: `It is due at ${next_at}. serve or the mesh sends it then. With neither: autonomic mouth flush`,
    partial: `To try those again: autonomic mouth resend ${id}`,
  }[status as string];
  const lines = [
    `${paint(COLOURS[status], headline[status])}: message ${id} to ${inert(to)}`,
    inert(detailOf(message)),
    next,
  ];
  return lines.filter(Boolean).join('\n');
}

function presentMessages(messages: readonly Message[]): string | false {
  const rows = messages.map((each) => [
    each.id,
    each.at.slice(0, 16).replace('T', ' '),
    paint(COLOURS[each.status], each.status),
    clip(`${each.channel} ${each.to}`, 40),
    clip(detailOf(each), 200),
  ]);
  return titled(['MESSAGE', 'AT (UTC)', 'STATUS', 'TO', ''], rows);
}

function presentRemarks(findings: readonly Remark[]): string {
  const label = ({ action }: Remark): string =>
    action === 'refused' ? paint('red', 'Refused') : paint('yellow', 'Changed');
  return findings.map((each) => `${label(each)} (${each.rule}): ${inert(each.message)}`).join('\n');
}

function gitHubSteps({ webhook_url, is_public }: Output<'mouth.enable'>['github']): string {
  const form = [
    ['Payload URL', is_public ? webhook_url : `a public address that leads to ${webhook_url}`],
    ['Content type', 'application/json'],
    ['Secret', 'a new one, such as from: openssl rand -hex 32'],
    ['Events', 'Pull requests'],
  ];
  return `In GitHub, under the repository's Settings > Webhooks, add one:
${indent(table(form))}
Make a token at https://github.com/settings/personal-access-tokens/new, for that repository:
  Contents: read.  Issues: read.  Pull requests: read and write.`;
}

function slackSteps({ manifest, socket_mode }: Output<'mouth.enable'>['slack']): string {
  const secret = socket_mode ? 'make an app-level token with connections:write' : 'copy the signing secret';
  return `At https://api.slack.com/apps, create an app from this manifest:
${paint('dim', indent(manifest))}
Install it, copy its bot token, and invite it to the channel. Under Basic Information, ${secret}.
An approver's member id is in their profile, under "Copy member ID".`;
}

function presentEnabled({ file, config, variables, github, slack }: Output<'mouth.enable'>): string {
  const steps = [
    gitHubSteps(github),
    slackSteps(slack),
    config.missing.length > 0 &&
      `${config.file} does not say these yet. Set each under its [heading], and add only a heading that is not there:\n${indent(config.missing.join('\n'))}`,
    variables.length > 0 &&
      `Set the secrets:\n${indent(variables.map((name) => `export ${name}=...`).join('\n'))}`,
    `Try them with ${paint('cyan', 'autonomic doctor')}, and leave ${paint('cyan', 'autonomic serve')} running.`,
  ].filter((step) => step !== false);
  return paragraphs(
    `${paint('green', '✓')} pr_review is live, in ${inert(file)}${config.added ? `\n${paint('green', '✓')} Added [mouth] to ${inert(config.file)}` : ''}`,
    ...steps.map((step, index) => `${index + 1}. ${indent(step, '   ').trimStart()}`),
  );
}

export const mouthPresenters: Presenters = {
  'mouth.send': (message) => paragraphs(presentMessage(message), presentRemarks(message.findings)),
  'mouth.resend': presentMessage,
  'mouth.check': ({ text, findings }) =>
    paragraphs(inert(text), presentRemarks(findings) || `${paint('green', '✓')} It can be sent as it is.`),
  'mouth.outbox': ({ messages, more }) =>
    paragraphs(
      presentMessages(messages) || 'No messages.',
      more && 'There are older ones. See them with --limit.',
    ),
  'mouth.flush': ({ messages }) => presentMessages(messages) || 'Nothing is queued.',
  'mouth.enable': presentEnabled,
};
