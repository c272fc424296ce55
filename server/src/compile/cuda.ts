import { readPtx, readSass } from '../assembly/nvidia-listing';
import { diagnosticsOf, readProduct, runTool, throughListing, type Job, type Product } from './backend';
import { excerpt, ToolError } from './process';
import { cudaResources } from './resources';
import { findCudaProgram, findNvcc } from './toolchains';

export async function compileCuda(job: Job): Promise<Product> {
  const { build, staged, signal } = job;
  const nvcc = await findNvcc({ configured: build.settings.nvcc, signal });
  const compiler = `nvcc ${nvcc.version}`;
  const output = await runTool(job, nvcc.path, [
    ...staged.flags,
    ...build.flags,
    '-cubin',
    `-arch=${build.target.name}`,
    '-lineinfo',
    '-Xptxas',
    '-v',
    '--keep',
    '-o',
    'main.cubin',
    staged.file,
  ]);
  const text = readProduct(job, 'main.ptx');
  const ptx = readPtx(text ?? '');
  const diagnostics = diagnosticsOf(compiler, output).map((one) =>
    one.at?.file.endsWith('main.ptx') ? throughListing(one, ptx) : one,
  );
  const product: Product = { compiler, diagnostics, resources: [], listings: {}, notes: [] };
  if (output.code !== 0) return product;
  if (text === undefined) throw new ToolError('failed', `${compiler} wrote no PTX.${excerpt(output.stderr)}`);

  product.resources = cudaResources(output.stderr + output.stdout, text);
  product.listings.ptx = ptx;
  if (!job.disassemble) return product;
  const nvdisasm = findCudaProgram('nvdisasm', nvcc);
  const sass = nvdisasm && (await runTool(job, nvdisasm, ['--print-code', '--print-line-info-inline', 'main.cubin']));
  if (!sass) product.notes.push('nvdisasm, a part of the CUDA Toolkit, was not found, so there is no SASS.');
  else if (sass.code === 0) product.listings.sass = readSass(sass.stdout);
  else product.notes.push(`nvdisasm failed, so there is no SASS.${excerpt(sass.stderr)}`);
  return product;
}
