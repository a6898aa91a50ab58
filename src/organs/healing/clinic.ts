import type { Database } from '../../platform/database.ts';
import type { Host } from '../../platform/host.ts';
import { Agents } from './agents.ts';
import { Outbox } from './outbox.ts';
import { Repairs } from './repairs.ts';
import { Tallies } from './tallies.ts';
import { Turns } from './turns.ts';

/** What healing's handlers work with: one database, by its tables. */
export interface Clinic {
  readonly host: Host;
  readonly db: Database;
  readonly agents: Agents;
  readonly turns: Turns;
  readonly repairs: Repairs;
  readonly tallies: Tallies;
  readonly outbox: Outbox;
}

export function openClinic(host: Host, db: Database): Clinic {
  const [tallies, outbox] = [new Tallies(host, db), new Outbox(host, db)];
  const [agents, repairs] = [new Agents(host, db, tallies), new Repairs(db, tallies, outbox)];
  return { host, db, agents, turns: new Turns(db), repairs, tallies, outbox };
}
