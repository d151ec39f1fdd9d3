# Figure 3 on a public subset of 46,715 images, with every size the paper's divided by 5.
# docs/celeba.md says how to get the images.
#
#     snakemake --cores 2 --configfile config/celeba-subset.yaml --config celeba=FOLDER
experiments: [celeba_sex]
repeats: 3

embedding:
  backbone: resnet50
  weights: timm/resnet50.a1_in1k
  precision: float32

definitions:
  experiments:
    celeba_sex:
      sizes: [40, 80, 160, 320, 640, 1280, 2560, 5120, 10240]
      window: [5400, 10800]
