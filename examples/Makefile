# Converts every net of a folder. Only what is out of date is rebuilt, and `make -j` is safe.
#
#   make -f examples/Makefile NETS=my/nets OUT=build coreml onnx

NETS ?= $(dir $(lastword $(MAKEFILE_LIST)))
OUT ?= build
NETCONV ?= netconv

nets := $(filter-out %.onnx.pb.gz,$(wildcard $(NETS)/*.pb.gz))
names := $(patsubst %.pb.gz,$(OUT)/%,$(notdir $(or $(nets),$(error no .pb.gz files in $(NETS)))))

.PHONY: all coreml onnx wrap savedmodel keras
all: coreml onnx wrap savedmodel keras
coreml: $(names:=.mlpackage)
onnx: $(names:=.onnx)
wrap: $(names:=.onnx.pb.gz)
savedmodel: $(names:=.savedmodel)
keras: $(names:=.keras)

# netconv replaces an output only with a whole one, so make has nothing to delete after Ctrl-C.
.PRECIOUS: $(addprefix $(OUT)/%,.mlpackage .onnx .onnx.pb.gz .savedmodel .keras)

$(OUT)/%.mlpackage: $(NETS)/%.pb.gz
	$(NETCONV) coreml --quiet $< -o $@

$(OUT)/%.onnx: $(NETS)/%.pb.gz
	$(NETCONV) onnx --quiet $< -o $@

$(OUT)/%.onnx.pb.gz: $(NETS)/%.pb.gz
	$(NETCONV) wrap --quiet $< -o $@

$(OUT)/%.savedmodel: $(NETS)/%.pb.gz
	$(NETCONV) savedmodel --quiet $< -o $@

$(OUT)/%.keras: $(NETS)/%.pb.gz
	$(NETCONV) keras --quiet $< -o $@
