import type { ProcessId } from '../../platform/processes.ts';
import type { Limits } from '../../protocol/budgets.ts';
import type { Amounts, Charge } from './core/accounts.ts';
import type { Grouping, Sum } from './core/report.ts';

/** A call under way, as the charge that it becomes if its outcome is lost. */
export interface Hold {
  worst: Charge;
  owner: ProcessId;
  expiresAt: number;
}

/** One moment of the accounts that were asked for, and of all calls under way. */
export interface Books {
  spent(account: string): Amounts;
  holds: Hold[];
}

/** A charge as it was booked. `seq` rises in the order of booking. */
export type Booked = Omit<Charge, 'accounts'> & { seq: number };

/** Where spending is kept. Each change is atomic and durable, whichever process makes it. */
export interface Ledger {
  /** Adds the hold that `decide` gives, if any. No other change comes between its look at the books and that. */
  reserve<Decision extends { hold?: Hold }>(
    accounts: readonly string[],
    decide: (books: Books) => Decision,
  ): Promise<Decision>;
  /** Turns a hold into a charge, or drops it. Does nothing if it was settled before. */
  settle(id: string, charge: Charge | undefined): Promise<void>;
  /** Books a charge that had no hold. False if its id was booked before. */
  record(charge: Charge): Promise<boolean>;
  books(accounts: readonly string[]): Promise<Books>;
  chargesAfter(seq: number, limit: number): Promise<Booked[]>;
  sums(by: Grouping, sinceMs: number): Promise<Sum[]>;
  raised(run: string): Promise<Limits>;
  raise(run: string, limits: Limits): Promise<void>;
  /** Forgets single charges from before that time, and says how many. What budgets count stays. */
  prune(beforeMs: number, dryRun: boolean): Promise<number>;
  close(): Promise<void>;
}
