import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** Debian puts it in /usr/sbin, which is not on most people's PATH. */
export function findNatsServer(): string | undefined {
  const folders = [...(process.env.PATH?.split(delimiter) ?? []), '/usr/sbin'];
  return folders.map((folder) => join(folder, 'nats-server')).find(existsSync);
}
