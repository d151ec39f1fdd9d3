# Figure 3 in miniature, for a folder with 1/40 of CelebA (5,065 images: 2,111 male, 2,954 female).
# Every size is the paper's divided by 40, which keeps its 17 cells. See docs/celeba.md.
#
#     snakemake --cores 2 --configfile config/celeba-sample.yaml --config celeba=FOLDER
experiments: [celeba_sex]

embedding:
  backbone: resnet50
  weights: timm/resnet50.a1_in1k
  images_per_job: 1300

definitions:
  experiments:
    celeba_sex:
      sizes: [5, 10, 20, 40, 80, 160, 320, 640, 1280]
      window: [675, 1350]
