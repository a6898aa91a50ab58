import { findHome } from '../platform/home.ts';
import { isMeshUp } from '../platform/mesh-record.ts';
import { openEmbedded } from './embedded.ts';
import type { Options, Wiring } from './hosting.ts';

/** A client of the home's mesh if that is up, and else the embedded wiring. */
export async function openWiring(options: Options): Promise<Wiring> {
  if (!isMeshUp(findHome(options.home))) return openEmbedded(options);
  return (await import('./mesh/client.ts')).joinMesh(options, { starts: [] }).hosted;
}
