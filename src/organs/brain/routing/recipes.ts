import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { takeOutcomes } from '../../../platform/command-outcomes.ts';
import { type Project, projectOf } from '../../../platform/project.ts';
import type { Brain } from '../brain.ts';
import { couldBeRecipe, type Recipe } from '../core/routing/recipes.ts';

/** Only so many of a project's latest are ranked. */
const MOST_RECIPES = 200;

const PASSED = `INSERT INTO commands VALUES (?1, ?2, ?3, ?4, ?5, ?6, 1)
  ON CONFLICT DO UPDATE SET exitCode = ?4, source = ?5, at = ?6, runs = runs + 1 WHERE ?6 >= at`;
/** A command that never passed is not kept. */
const FAILED = `UPDATE commands SET exitCode = ?4, source = ?5, at = ?6, runs = 0
  WHERE (project, folder, command) = (?1, ?2, ?3) AND ?6 >= at`;

/** Takes in the commands that have ended since the last look. */
export function recordOutcomes(brain: Brain): void {
  const outcomes = takeOutcomes(brain.host.home).filter(({ command }) => couldBeRecipe(command));
  const folders = [...new Set(outcomes.map(({ cwd }) => cwd))].filter((folder) => existsSync(folder));
  if (folders.length === 0) return;
  const projects = new Map(folders.map((folder) => [folder, projectOf(folder)]));
  const { db } = brain.graph;
  db.transaction(() => {
    for (const { cwd, command, exitCode, source, at } of outcomes) {
      const project = projects.get(cwd);
      if (project)
        db.run(
          exitCode === 0 ? PASSED : FAILED,
          project.pathKey,
          relative(project.root, cwd),
          command,
          exitCode,
          source,
          at,
        );
    }
  });
}

/** They are kept by checkout, since what works in one clone may not in another. */
export function recipesOf(brain: Brain, { pathKey }: Project): Recipe[] {
  recordOutcomes(brain);
  const sql = `SELECT command, folder, source, at, runs FROM commands WHERE project = ? AND exitCode = 0
               ORDER BY at DESC LIMIT ${MOST_RECIPES}`;
  return brain.graph.db.all<Recipe>(sql, pathKey);
}
