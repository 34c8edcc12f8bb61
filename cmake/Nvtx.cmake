# NVIDIA's NVTX 3 headers, which only tests and benchmarks use. SONDE_NVTX_INCLUDE_DIR is the folder
# that holds nvtx3/, and is false where there is none. `./dev test` fetches them into .cache/nvtx.

find_path(SONDE_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h
          HINTS ENV CUDA_HOME /usr/local/cuda ENV CONDA_PREFIX ${PROJECT_SOURCE_DIR}/.cache/nvtx
          PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include
          DOC "The folder that holds nvtx3/")
