import { MAIN } from '../protocol/cluster.ts';
import type { Host } from './host.ts';

/** This machine's name among those that share a journal. */
export function hostName(host: Pick<Host, 'config'>): string {
  return host.config().body.worker ?? MAIN;
}

export function isWorker(host: Pick<Host, 'config'>): boolean {
  return hostName(host) !== MAIN;
}

/** Whether the journal and the ledger are in a database that other hosts may share. */
export function usesPostgres(host: Pick<Host, 'config'>): boolean {
  return host.config().database.url !== undefined;
}
