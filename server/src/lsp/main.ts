import { createConnection } from 'vscode-languageserver/node';
import { serve } from './server';

// The transport is named on the command line: --stdio or --node-ipc.
serve(createConnection());
