import { expect, test } from 'vitest';
import { checkRef, nameOf, remoteOf } from './source.ts';

test.each([
  ['acme/tools', 'https://github.com/acme/tools.git', 'tools'],
  ['github.com/acme/Next.js.git/', 'https://github.com/acme/Next.js.git', 'next.js'],
  ['https://example.com/a/b/.github/', 'https://example.com/a/b/.github/', 'github'],
  ['git+https://example.com/tools.git', 'https://example.com/tools.git', 'tools'],
  ['git@example.com:tools.git', 'git@example.com:tools.git', 'tools'],
  ['ssh://git:hunter2@example.com:2222/tools', 'ssh://git@example.com:2222/tools', 'tools'],
  ['HTTPS://hunter2@example.com/tools', 'https://example.com/tools', 'tools'],
  ['https://ada:hunter2@x@example.com/tools', 'https://example.com/tools', 'tools'],
])('%s is %s', (text, url, name) => {
  expect([remoteOf(text).url, nameOf(url)]).toEqual([url, name]);
});

test.each([
  ['--upload-pack=touch', 'no address'],
  ['ext::sh -c id', 'no address'],
  ['git+://example.com/tools', 'no address'],
  ['fd::3', 'no address'],
  ['-oProxyCommand=id:tools', 'no address'],
  ['example.com:-u', 'no address'],
  ['ada:hunter2@example.com:tools', 'no address'],
  ['https://ada:hunter2@exa mple.com/tools', 'no address'],
  ['https://ada:hunter2/x@example.com/tools', 'no address'],
  ['https://ada:123/hunter2@example.com/tools', '%2F'],
  ['acme/tools#main', 'no address'],
  ['ssh://-oProxyCommand=id/tools', 'hyphen'],
  ['ssh://%2DoProxyCommand=id@example.com/tools', 'hyphen'],
  ['ftp://ada:hunter2@example.com/tools', 'must start with'],
  ['https://example.com/tools?token=hunter2', 'a ? or a #'],
  ['https://ada:hunter2%0Ahost=x@example.com/tools', 'badly encoded'],
  ['https://ada:hunter2%@example.com/tools', 'badly encoded'],
  ['https://github.com/acme/tools/tree/v2/skills', 'a page'],
])('%s is refused, and not repeated', (text, cause) => {
  expect(() => remoteOf(text)).toThrow(cause);
  expect(() => remoteOf(text)).not.toThrow('hunter2');
});

test.each(['', '-f', '+main', 'a:refs/heads/b', 'a..b', 'refs/*', 'HEAD^', 'a@{1}', 'a b', 'a\n'])(
  'the ref %j is refused',
  (ref) => expect(() => checkRef(ref)).toThrow('is no branch, tag or commit'),
);
