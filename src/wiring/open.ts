import { findHome } from '../platform/home.ts';
import { isMeshUp } from '../platform/mesh-record.ts';
import { isConfigStale } from '../platform/stale-config.ts';
import { STALE_CONFIG } from '../protocol/body.ts';
import { openEmbedded } from './embedded.ts';
import type { Options, Wiring } from './hosting.ts';

/** A client of the home's mesh if that is up, and else the embedded wiring. */
export async function openWiring(options: Options): Promise<Wiring> {
  const home = findHome(options.home);
  if (!isMeshUp(home)) return openEmbedded(options);
  if (isConfigStale(home)) options.warn(STALE_CONFIG);
  return (await import('./mesh/client.ts')).joinMesh(options, { starts: [] }).hosted;
}
