import { execFileSync } from 'node:child_process';
import { renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { project } from '../../../test/support/project.ts';
import { folderOf, projectOf } from '../../platform/project.ts';
import { hostedName } from '../../protocol/remotes.ts';
import { scopesOf } from './scopes.ts';

function folders(files) {
  const { cwd } = project(files);
  const at = (path) => join(cwd, path);
  const git = (path, line) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@a.example', ...line.split(' ')], {
      cwd: at(path),
      env: { PATH: process.env.PATH },
      stdio: 'pipe',
    });
  return { at, git, keyOf: (path) => projectOf(at(path)).key };
}

test('a project is the same from its subfolders, links, worktrees and clones, and unlike its namesake', () => {
  const { at, git, keyOf } = folders({ 'a/app/src/deep/x': '', 'b/app/x': '' });
  for (const line of ['init', 'commit --allow-empty -m first', 'worktree add ../tree', 'clone . ../copy'])
    git('a/app', line);
  git('b/app', 'init');
  symlinkSync(at('a/app/src'), at('link'));
  expect(['a/app/src/deep', 'link', 'a/tree', 'a/copy'].map(keyOf)).toEqual(Array(4).fill(at('a/app')));
  expect(projectOf(at('a/tree')).root).toBe(at('a/tree'));
  expect(keyOf('b/app')).toBe(at('b/app'));
});

test('with a remote, it stays the same when it moves', () => {
  const { at, git, keyOf } = folders({ 'app/x': '' });
  for (const line of [
    'init',
    'remote add fork git@h.example:me/app',
    'remote add origin https://h.example/team/app',
  ])
    git('app', line);
  renameSync(at('app'), at('moved'));
  expect(keyOf('moved')).toBe('h.example/team/app');
});

test.for([
  'git@h.example:team/app.git',
  'h.example:/team/app',
  'ssh://git@h.example:2222/team/app.git/',
  'https://H.example/Team/App',
  'https://ada:p@ss/w#rd@h.example/team/app.git',
  'https://h.example/team/app?access_token=abc',
])('%s is known by its host and path alone', (url) => {
  expect(hostedName(url)).toBe('h.example/team/app');
});

test('without git, a manifest marks the top, and a repository of dotfiles is no project of the folders below', () => {
  const { at, keyOf } = folders({ '.git/config': '', 'app/go.mod': '', 'app/cmd/x': '', 'notes/x': '' });
  vi.stubEnv('HOME', at('.'));
  onTestFinished(() => vi.unstubAllEnvs());
  expect(['app/cmd', 'notes'].map(keyOf)).toEqual([at('app'), at('notes')]);
});

test('a folder is in every package around it, nearest first', () => {
  const { at } = folders({ '.git/config': '', 'libs/ui/package.json': '', 'libs/ui/src/x': '' });
  expect(scopesOf(at('libs/ui/src')).map(({ scopeKey }) => scopeKey.replace(at('.'), 'P'))).toEqual([
    '',
    'P',
    'P#libs/ui',
    'P#.',
  ]);
});

test("an agent's folder may not leave its workspace, also by a link", () => {
  const { at } = folders({ 'mine/src/x': '', 'mine-too/x': '' });
  symlinkSync(at('mine-too'), at('mine/out'));
  const agent = { kind: 'agent', cwd: at('mine') };
  expect(folderOf(agent, 'src')).toBe(at('mine/src'));
  for (const path of ['..', 'out', at('mine-too')])
    expect(() => folderOf(agent, path)).toThrow('may not reach');
  expect(folderOf({ ...agent, kind: 'operator' }, 'out')).toBe(at('mine-too'));
  expect(() => folderOf(agent, 'src/x')).toThrow('there is no folder');
});
