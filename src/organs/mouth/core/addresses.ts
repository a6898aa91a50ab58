import type * as z from 'zod';
import type { Request } from '../../../protocol/catalog.ts';
import { AutonomicError } from '../../../protocol/errors.ts';
import { emailAddress, slackChannel } from '../../../protocol/recipients.ts';
import { check } from '../../../protocol/validation.ts';

const MOST_RECIPIENTS = 50;

const REPOSITORY = String.raw`(\w[\w-]*)/(?!\.\.?[/#])([\w.-]+)`;
const ISSUE = [
  new RegExp(String.raw`^${REPOSITORY}#(\d{1,9})$`),
  new RegExp(String.raw`^https?://[^/]+/${REPOSITORY}/(?:pull|issues)/(\d{1,9})(?:[/#?].*)?$`),
];

/** An issue or a pull request, which GitHub numbers together. */
export type Issue = { owner: string; repo: string; issue_number: number };

function invalid(to: unknown, fault: string): AutonomicError {
  return new AutonomicError('invalid_input', `to: ${JSON.stringify(to).slice(0, 100)} ${fault}`);
}

export function issueAt(address: string): Issue {
  const [, owner, repo, number] = ISSUE.map((form) => form.exec(address)).find(Boolean) ?? [];
  if (owner && repo) return { owner, repo, issue_number: Number(number) };
  throw invalid(address, 'must be OWNER/REPO#NUMBER, or the URL of an issue or a pull request');
}

function checked(form: z.ZodString, to: unknown): string {
  const { value, faults } = check(form, to);
  if (faults) throw invalid(to, faults[0]?.message ?? '');
  return value;
}

/** The one spelling of where a message goes. */
export function addressOf({ channel, to }: Request<'mouth.send'>): string {
  if (channel === 'slack') return checked(slackChannel, to);
  if (channel === 'github') {
    const { owner, repo, issue_number } = issueAt(
      typeof to === 'object' && 'html_url' in to ? to.html_url : `${to}`,
    );
    return `${owner}/${repo}#${issue_number}`;
  }
  const given = typeof to === 'string' ? to.split(/(?<! ) *[,;] */) : [to].flat();
  const all = [...new Set(given.map((each) => checked(emailAddress, each)))];
  if (all.length > 0 && all.length <= MOST_RECIPIENTS) return all.join(', ');
  throw invalid(to, `must have from 1 to ${MOST_RECIPIENTS} addresses`);
}
