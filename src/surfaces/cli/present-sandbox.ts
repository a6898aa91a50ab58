import { count } from '../../protocol/count.ts';
import { indent, inert, type Presenters, paint, paragraphs, plain, table } from './text.ts';

export const sandboxPresenters: Presenters = {
  'muscle.exec'({ stdout, stderr, exit_code, timed_out, truncated, refusals = [] }) {
    const notes = [
      timed_out && 'timed out',
      truncated && 'output cut short',
      exit_code !== 0 && `exit code ${exit_code}`,
    ].filter(Boolean);
    process.stdout.write(process.stdout.isTTY ? plain(stdout) : stdout);
    const lines = [
      ...refusals.map(
        ({ message, hint }) => `${paint('yellow', 'sandbox:')} ${inert(message)}\n${indent(inert(hint))}`,
      ),
      ...(notes.length > 0 ? [paint('red', notes.join(', '))] : []),
    ];
    process.stderr.write(plain(stderr) + lines.map((line) => `${line}\n`).join(''));
    return '';
  },
  'muscle.stop': ({ stopped }) => `Ended ${count(stopped, 'command')}.`,
  'immune.profile'({ arch, programs, rulings }) {
    const rows = rulings.map(({ group, allowed, reason }) => [
      paint('bold', group),
      allowed ? paint('green', 'allowed') : paint('red', 'refused'),
      inert(reason),
    ]);
    return paragraphs(
      `On ${arch}, for ${inert(programs.join(', ')) || 'the shell alone'}:`,
      table(rows),
      'muscle.allow_syscalls in config.toml lifts any group but system. --json lists the calls of each.',
    );
  },
};
