import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { DatabaseSyncInstance } from '@photostructure/sqlite';
import type { Host } from '../../../platform/host.ts';
import { readInstalls } from '../../../platform/installs.ts';
import { readStored } from '../../../platform/stored-json.ts';
import { readServer, serverNames } from '../../../platform/upstream-servers.ts';
import { AutonomicError, type Failure, failureOf } from '../../../protocol/errors.ts';
import { checkPages, closeReader, graphFolder, openReader, storesIn } from './stores.ts';

type Fault = Failure & { name: string };

function faultOf(name: string, read: () => unknown): Fault[] {
  try {
    read();
    return [];
  } catch (error) {
    return [{ name, ...failureOf(error) }];
  }
}

/** What is wrong with the home's stored files. `look` is given each database, and closes it. It changes nothing. */
export function faultsOfData(
  home: string,
  look: (db: DatabaseSyncInstance, file: string) => void = checkPages,
): Fault[] {
  const stores = storesIn(home, graphFolder(home)).filter(({ file }) => existsSync(file));
  const upkeep = join(home, 'data/heart/upkeep.json');
  return [
    ...stores.flatMap((store) => faultOf(store.name, () => look(openReader(store), store.file))),
    ...serverNames(home).flatMap((server) => faultOf('brain', () => readServer(home, server))),
    ...faultOf('brain', () => readInstalls(home)),
    ...faultOf(
      'heart',
      () => existsSync(upkeep) && readStored(upkeep, 1, 'Remove it. It only dates the last clean-up.'),
    ),
  ];
}

/**
 * For a process that is to stay, and quick, since it reads only the first pages. It must not work in a home that a
 * newer version has been at. Damage stops only one organ, which might not say so until it is needed.
 */
export function checkDataOpens({ home, warn }: Host): void {
  const faults = faultsOfData(home, closeReader);
  const newer = faults.find(({ code }) => code === 'newer_format');
  if (newer) throw new AutonomicError(newer.code, newer.message, newer);
  for (const { message, hint = '' } of faults) warn(`${message}\n${hint}`.trim());
}
