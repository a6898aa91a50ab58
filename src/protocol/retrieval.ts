import * as z from 'zod';
import { operation } from './operation.ts';

/** A hit that scores less than this has little to do with the query. */
export const RELEVANT = 0.2;

export const retrievalOperations = {
  'brain.model': operation({
    description: 'Show the embedding model and how much it has embedded, or fetch it',
    effect: 'external',
    operatorOnly: true,
    local: true,
    input: () =>
      z.strictObject({
        fetch: z
          .boolean()
          .default(false)
          .describe('Fetch the model if need be, and embed all that lacks a vector'),
        reembed: z.boolean().default(false).describe('As fetch, but drop every vector first'),
      }),
    output: () =>
      z.object({
        setting: z.string().describe('[brain] embedding_model'),
        from: z.enum(['none', 'hub', 'folder', 'provider']),
        name: z.string().optional().describe("The hub's or the provider's name for it"),
        folder: z.string().optional().describe('Where its files are, or will be'),
        present: z.boolean().describe('Nothing has to be fetched before it is used'),
        passages: z.int().describe('In the store. A long text has several'),
        embedded: z.int().describe('Those that have a vector of this model'),
      }),
  }),
};
