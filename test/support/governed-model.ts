import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { operations } from '../../src/protocol/catalog.ts';
import { fakeModel } from './fake-models.ts';
import { gatewayWith } from './fake-models-host.ts';

/** A fake model behind a gateway with a real heart. `configure` rewrites config.toml after the model's entry. */
export async function governedModel(script, toml = '', entry = (config) => config) {
  const model = await fakeModel(script);
  onTestFinished(model.close);
  const gateway = gatewayWith(entry(model.config) + toml);
  const { heart, clock, home } = gateway;
  const call = async (verb, input = {}) =>
    heart.handlers[`heart.${verb}`](operations.get(`heart.${verb}`).input.parse(input), {});
  return {
    ...model,
    ...gateway,
    call,
    configure: (text) => writeFileSync(join(home, 'config.toml'), entry(model.config) + text),
    pass(ms) {
      const later = clock.now() + ms;
      clock.now = () => later;
    },
  };
}
