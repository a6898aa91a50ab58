import type { Host } from '../../platform/host.ts';
import type { Store } from '../../platform/store.ts';
import type { Album } from './album.ts';
import type { Chromium } from './chromium.ts';
import type { Llava } from './llava.ts';

/** What the operations of eyes share. */
export interface Studio {
  host: Host;
  store: Store;
  album: Album;
  chromium: Chromium;
  llava: Llava;
}
