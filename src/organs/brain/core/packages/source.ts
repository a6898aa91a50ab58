import { AutonomicError } from '../../../../protocol/errors.ts';
import { PACKAGE_NAME } from '../../../../protocol/packages.ts';

export interface Remote {
  /** With no credentials, so it may be stored and shown. */
  url: string;
  /** What the URL held, for one fetch. */
  login?: { username: string; password: string };
}

export const TRANSPORTS = ['https', 'http', 'ssh', 'git', 'file'];

const GITHUB = /^(?:github\.com\/)?([a-z\d][\w-]*\/[\w.-]+?)(?:\.git)?\/?$/i;
const GITHUB_PAGE = /^(?:https?:\/\/)?github\.com\/([\w-]+\/[\w.-]+)\/(?:tree|blob)\/([\w.-]+)/i;
/** As in `git@host:path`. No part starts with a hyphen, which ssh would take for an option. */
const SCP_LIKE = /^(\w[\w.-]*@)?\w[\w.-]*:[\w~/][\w.~/+-]*$/;
const REF = /^[\p{L}\p{N}_][\p{L}\p{N}_./+@#-]*$/u;

/** It never repeats the text, which may hold a password. */
function unusable(cause: string, hint?: string): AutonomicError {
  return new AutonomicError('invalid_input', `source: ${cause}`, {
    hint: hint ?? 'Give owner/repo, a git URL, a folder or an @alias. A branch, tag or commit goes in --ref.',
  });
}

function loginOf({ username, password }: URL): Remote['login'] {
  try {
    const login = { username: decodeURIComponent(username), password: decodeURIComponent(password) };
    if (!/\p{Cc}/u.test(login.username + login.password)) return login;
  } catch {}
  throw unusable('its credentials are badly encoded', 'Write % as %25, and leave out control characters.');
}

export function remoteOf(text: string): Remote {
  const [, repository, ref] = GITHUB_PAGE.exec(text) ?? [];
  if (repository) throw unusable('is a page of a repository', `Did you mean: ${repository} --ref ${ref}`);
  if (GITHUB.test(text)) return { url: text.replace(GITHUB, 'https://github.com/$1.git') };
  if (!text.includes('://') && SCP_LIKE.test(text)) return { url: text };
  const address = text.replace(/^git\+/, '');
  if (!/^[\w+]+:\/\/[^\s\p{Cc}]+$/u.test(text) || !URL.canParse(address))
    throw unusable('is no folder here, and no address of a repository');

  const url = new URL(address);
  const transport = url.protocol.slice(0, -1);
  if (!TRANSPORTS.includes(transport)) throw unusable(`must start with one of ${TRANSPORTS.join(', ')}`);
  if (url.search || url.hash) throw unusable('cannot have a ? or a # in it');
  // A bare slash in a password makes the rest of it look like a path.
  if (transport !== 'file' && /\w@/.test(url.pathname))
    throw unusable('has an @ in its path. In a password, write / as %2F');
  if ([url.hostname, transport === 'ssh' ? url.username : ''].some((part) => /^(-|%2d)/i.test(part)))
    throw unusable('has a host or user that starts with a hyphen');
  const login = transport.startsWith('http') && (url.username || url.password) ? loginOf(url) : undefined;
  url.password = '';
  if (transport !== 'ssh') url.username = '';
  return { url: url.href, login };
}

/** Lets through only a name, and so no option, refspec, range or pattern. */
export function checkRef(ref: string): void {
  if (REF.test(ref) && !ref.includes('..')) return;
  throw new AutonomicError('invalid_input', `ref: ${JSON.stringify(ref)} is no branch, tag or commit`);
}

const withoutEnding = (source: string): string => source.replace(/(\/?\.git)?\/?$/, '');

export function isSameSource(one: string, other: string): boolean {
  return withoutEnding(one) === withoutEnding(other);
}

export function nameOf(source: string): string {
  const last = withoutEnding(source).split(/[/:]/).at(-1) ?? '';
  const name = last
    .toLowerCase()
    .replace(/[^a-z\d._]+/g, '-')
    .replace(/^[._-]+/, '');
  if (PACKAGE_NAME.test(name)) return name;
  throw new AutonomicError('invalid_input', `No name for a package follows from ${source}`, {
    hint: 'Give it one with --name.',
  });
}
