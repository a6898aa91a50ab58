export const heartOperations = {};
