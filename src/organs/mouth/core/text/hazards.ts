import type { Finding } from '../../../../protocol/immune.ts';
import { SEAM } from './dialects.ts';
import type { Node } from './tree.ts';

// What in a message could harm those who read it.

const MOST_MENTIONS = 5;
const MENTION = /(?<![a-z\d])@([a-z\d][\w-]*\/?)/gi;

const SHELL_LANGUAGES = /^(sh|bash|zsh|ksh|fish|shell|shell-?(session|script)|console|terminal)$/i;
/** A program and at least one word, which tells a command from a name or an expression. An indent spans no lines. */
const COMMAND = /^[^\S\n\r\u2028\u2029]*(\$ )?([A-Z_]+=\S* |[({] ?)*[a-z./][\w./-]* /m;
const PROMPT = /^[^\S\n\r\u2028\u2029]*\$ /gm;

/** A sample has placeholders, and is no worse for being what a developer does on purpose every week. */
const HARMLESS_IN_A_SAMPLE = new Set([
  'unparsable',
  'delete-unresolved',
  'overwrite-unresolved',
  'lose-git-work',
  'publish',
]);

/** Code within a sentence is mostly its subject, not something to paste. So of what the guard asks about, only these count there. */
const LURES = new Set(['send-secrets', 'persist', 'disable-protection']);
const FOREIGN_CODE =
  /:\/\/|\/dev\/(tcp|udp)|socket|decode|\b(curl|wget|fetch|nc|ncat|netcat|socat|ssh|base\d+|xxd|openssl)\b/i;

/** Makes every mention of a team inert, and all mentions if there are many. Gives those that it changed. */
export function silenceMentions(texts: readonly Node[]): string[] {
  const names = texts.flatMap(({ text }) => text.match(MENTION) ?? []).map((name) => name.toLowerCase());
  const all = new Set(names);
  const isLoud = (name: string): boolean => all.size > MOST_MENTIONS || name.endsWith('/');
  for (const node of texts)
    node.text = node.text.replace(MENTION, (mention, name) => (isLoud(name) ? `@${SEAM}${name}` : mention));
  return [...all].filter(isLoud);
}

/** What a reader might paste into a shell. */
export function shellIn({ kind, text, about }: Node): string | undefined {
  const isShell = kind === 'fence' && about ? SHELL_LANGUAGES.test(about) : COMMAND.test(text);
  return (kind === 'fence' || kind === 'code') && isShell ? text.replace(PROMPT, '') : undefined;
}

/** One line that is no shell must not shield the others, so what cannot be read as a whole is read line by line. */
export function linesToRead(shell: string, findings: readonly Finding[]): string[] {
  const isUnread = findings.some(({ rule }) => rule === 'unparsable') && shell.includes('\n');
  return isUnread ? shell.split(/(?<![\\|])\n/).filter((line) => COMMAND.test(line)) : [];
}

export function isHarmful({ rule, verdict }: Finding, { kind, text }: Node): boolean {
  if (HARMLESS_IN_A_SAMPLE.has(rule)) return false;
  if (verdict === 'deny') return true;
  // To run a variable, as in `eval "$cmd"`, is the stuff of reviews.
  if (rule === 'opaque-code') return FOREIGN_CODE.test(text);
  return kind === 'fence' || LURES.has(rule);
}
